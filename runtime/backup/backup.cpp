#include "runtime/backup/backup.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>

#include "config/kept_options.hpp"
#include "messages/classad/evaluate.hpp"
#include "messages/codec.hpp"
#include "runtime/backup/sources.hpp"
#include "runtime/files/io.hpp"
#include "runtime/platform/files.hpp"
#include "runtime/store/records.hpp"
#include "runtime/store/schema.hpp"

namespace kettle {
namespace {

namespace fs = std::filesystem;

constexpr int tries_per_checkpoint = 5;
constexpr std::size_t max_options_bytes = std::size_t{64} << 10U;

std::optional<std::int64_t> checkpoint_in(std::string_view state) {
  return classad::integer_of("CheckpointNumber"_attr, from_blob<StoredJobs>(state).changes);
}

std::optional<std::int64_t> checkpoint_of(Database& store, JobId job) {
  Rows row = store.query(
      "SELECT state, first_proc FROM queue WHERE cluster = ? AND last_proc >= ? ORDER BY last_proc LIMIT 1",
      job.cluster.value, job.proc);
  return row.next() && row.integer(1) <= job.proc ? checkpoint_in(row.bytes(0)) : std::nullopt;
}

/// A job that has gone on to a later checkpoint has lost the one that the copy names, and the later one does
/// as well in its place. None is removed until the store names the next, so it was whole if it still is
/// named.
void copy_checkpoint(Database& live, const fs::path& from, const fs::path& to, JobId job,
                     BackupReport& report) {
  for (int tries = 0; tries < tries_per_checkpoint; ++tries) {
    const auto number = checkpoint_of(live, job);
    if (!number) break;
    const fs::path source = from / std::to_string(*number);
    // A job that runs in its own folder keeps its checkpoints there.
    const bool spooled = fs::exists(source);
    std::error_code problem;
    if (spooled) {
      fs::create_directories(to);
      fs::copy(source, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks, problem);
    }
    if (checkpoint_of(live, job) == number) {
      if (problem) throw fs::filesystem_error("cannot copy a checkpoint", source, to, problem);
      report.checkpoints += spooled ? 1 : 0;
      return;
    }
    fs::remove_all(to);
  }
  report.checkpoints_missed.push_back(job);
}

BackupReport copy_checkpoints(Database& live, Database& copy, const fs::path& from, const fs::path& to) {
  BackupReport report;
  report.history_jobs = copy.integer("SELECT coalesce(sum(last_proc - first_proc + 1), 0) FROM history");
  for (Rows rows = copy.query("SELECT cluster, first_proc, last_proc, state FROM queue"); rows.next();) {
    const JobRange jobs = range_at(rows, 0);
    report.queued_jobs += jobs.size();
    // A job that has run has a row of its own.
    const auto number = jobs.size() == 1 ? checkpoint_in(rows.bytes(3)) : std::nullopt;
    if (!number) continue;
    const std::string name = to_string(jobs.front());
    copy_checkpoint(live, from / name, to / name / std::to_string(*number), jobs.front(), report);
  }
  return report;
}

/// All but `--config`: the copy has that file as its own.
Result<> copy_options(const Home& home, const Home& copy) {
  const fs::path from = home.folder() / kept_flags_file;
  const fs::path to = copy.folder() / kept_flags_file;
  if (!fs::exists(from)) return {};
  auto kept = read_file(from, max_options_bytes).and_then([](const std::string& bytes) {
    return codec::unpack<KeptFlags>(bytes);
  });
  if (!kept) return fail(kept.error().code, from.native() + ": " + kept.error().message);
  kept->config.reset();
  const Descriptor file{::open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  if (!file) return fail(system_error(to.native(), errno));
  return write_all(file.get(), codec::pack(*kept), to.native());
}

Result<> sync(const fs::path& folder) {
  const Descriptor opened{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!opened || !platform::sync_file_system_of(opened)) return fail(system_error(folder.native(), errno));
  return {};
}

/// A backup that has never been started has no links yet.
fs::path linked_or(const fs::path& link, const fs::path& otherwise) {
  return fs::is_symlink(link) ? fs::read_symlink(link) : otherwise;
}

std::vector<MissingSource> missing_sources(const Home& home, const fs::path& config, const fs::path& spool) {
  std::vector<MissingSource> missing;
  if ((fs::is_symlink(config_link(home)) || fs::is_symlink(config)) && !fs::is_regular_file(config))
    missing.push_back({"configuration", config});
  if ((fs::is_symlink(spool_link(home)) || fs::is_symlink(spool)) && !fs::is_directory(spool))
    missing.push_back({"spool", spool});
  return missing;
}

Result<BackupReport> copy_home(Database& live, const Home& home, const Home& copy) {
  const fs::path partial = copy.store().native() + ".partial";
  live.run("VACUUM INTO CAST(? AS TEXT)", partial.native());
  Database copied(partial, Database::Access::read);
  const fs::path config = linked_or(config_link(home), home.default_config());
  const fs::path spool = linked_or(spool_link(home), home.folder() / "spool");
  BackupReport report = copy_checkpoints(live, copied, spool, copy.folder() / "spool");
  report.missing = missing_sources(home, config, spool);
  for (const auto& [from, to] : {std::pair{home.identity(), copy.identity()},
                                 {home.joined(), copy.joined()},
                                 {home.chosen_port(), copy.chosen_port()},
                                 {config, copy.default_config()}}) {
    if (!fs::is_regular_file(from)) continue;
    fs::copy_file(from, to);
    fs::permissions(to, fs::perms::owner_read | fs::perms::owner_write);
  }
  if (auto copied_options = copy_options(home, copy); !copied_options) return fail(copied_options.error());
  if (auto synced = sync(copy.folder()); !synced) return fail(synced.error());
  fs::rename(partial, copy.store());
  return sync(copy.folder()).map([&] { return report; });
}

/// Gives the file in the store's place. It keeps out a second backup, and a node, until the store replaces
/// it.
Result<Descriptor> take_folder(const Home& copy) {
  const fs::path& folder = copy.folder();
  const auto refuse = [&](std::string_view why) {
    return fail(ErrorCode::invalid_input,
                fmt::format("{} {}. A backup overwrites nothing: name a new folder.", folder.native(), why));
  };
  struct stat status {};
  if (::stat(folder.c_str(), &status) != 0) {
    fs::create_directories(folder);
  } else if (!S_ISDIR(status.st_mode)) {
    return refuse("is not a folder");
  } else if (!fs::is_empty(folder)) {
    return refuse("is not empty");
  } else if (status.st_uid != ::geteuid()) {
    return refuse("is someone else's");
  }
  fs::permissions(folder, fs::perms::owner_all);
  Descriptor mark{::open(copy.store().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  if (!mark) return fail(system_error(copy.store().native(), errno));
  return mark;
}

Result<Database> open_live(const Home& home) {
  if (::access(home.store().c_str(), R_OK) == 0) return open_store_for_reading(home.store());
  if (errno == EACCES) {
    return fail(ErrorCode::permission_denied, "only root, or the user who runs the node, may back it up");
  }
  return fail(ErrorCode::not_found,
              fmt::format("{} has no store. Set KETTLE_HOME to the folder of the node to back up.",
                          home.folder().native()));
}

template <class Work>
auto on_files(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const fs::filesystem_error& failure) {
    const std::string to = failure.path2().empty() ? "" : " to " + failure.path2().native();
    return fail(system_error(failure.path1().native() + to, failure.code().value()));
  }
}

}  // namespace

Result<BackupReport> back_up(const Home& home, const fs::path& folder) {
  ::umask(077);
  auto live = open_live(home);
  if (!live) return fail(live.error());
  const Home copy(folder);
  const auto mark = on_files([&] { return take_folder(copy); });
  if (!mark) return fail(mark.error());
  auto report =
      write_all(mark->get(), "This backup was not finished.\n", copy.store().native()).and_then([&] {
        return on_files([&] { return guarded(folder, [&] { return copy_home(*live, home, copy); }); });
      });
  if (!report) {
    std::error_code ignored;
    for (fs::directory_iterator entry(folder, ignored), end; entry != end; entry.increment(ignored))
      fs::remove_all(entry->path(), ignored);
  }
  return report;
}

}  // namespace kettle
