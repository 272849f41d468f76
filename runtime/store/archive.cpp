#include "runtime/store/archive.hpp"

#include <fmt/core.h>

#include <limits>

#include "runtime/store/history.hpp"
#include "runtime/store/records.hpp"

namespace kettle {
namespace {

// A page of events is a few milliseconds of work.
constexpr std::size_t events_scanned_per_page = 20'000;
constexpr std::size_t event_bytes_per_page = std::size_t{256} << 10U;

template <class Read>
void answer(Context& context, Database& database, Read read) {
  auto reply = guarded(database.file(), [&] {
    const Transaction snapshot(database, Database::Access::read);
    return read();
  });
  if (reply) {
    context.reply(std::move(*reply));
  } else {
    context.reply(std::move(reply.error()));
  }
}

Result<EventPage> read_events(Database& database, const ReadEvents& request) {
  const std::uint64_t dropped = database.integer("SELECT dropped_through FROM progress");
  if (request.after.value < dropped) {
    return fail(ErrorCode::not_found, fmt::format("the events up to number {} are no longer kept", dropped));
  }
  EventPage page{{}, request.after};
  Rows rows =
      database.query("SELECT number, cluster, event FROM events WHERE number > ? ORDER BY number LIMIT ?",
                     std::min<std::uint64_t>(request.after.value, std::numeric_limits<std::int64_t>::max()),
                     events_scanned_per_page);
  for (std::size_t bytes = 0; bytes < event_bytes_per_page && rows.next();) {
    page.through.value = rows.integer(0);
    if (request.cluster && request.cluster->value != rows.integer(1)) continue;
    bytes += rows.bytes(2).size();
    page.events.push_back(from_blob<JobEvent>(rows.bytes(2)));
  }
  return page;
}

Result<TokenLookedUp> look_up(Database& database, const LookUpToken& request) {
  Rows row =
      database.query("SELECT cluster, job_count, events_after FROM tokens WHERE owner_uid = ? AND token = ?",
                     request.owner_uid, request.token);
  if (!row.next()) return TokenLookedUp{};
  return TokenLookedUp{Submitted{
      {column<std::uint32_t>(row, 0)}, column<std::uint32_t>(row, 1), {column<std::uint64_t>(row, 2)}}};
}

}  // namespace

void Archive::handle(Context& context, const QueryHistory& query) {
  answer(context, database_, [&]() -> Result<HistoryPage> {
    const auto filter =
        JobFilter::make(query.selection, query.attributes, context.principal(), context.now().wall);
    if (!filter) return fail(filter.error());
    return read_history(database_, clusters_, *filter, query);
  });
}

void Archive::handle(Context& context, const ReadEvents& request) {
  answer(context, database_, [&] { return read_events(database_, request); });
}

void Archive::handle(Context& context, const LookUpToken& request) {
  answer(context, database_, [&] { return look_up(database_, request); });
}

}  // namespace kettle
