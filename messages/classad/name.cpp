#include "messages/classad/name.hpp"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "messages/classad/internal/letters.hpp"
#include "messages/classad/internal/names.hpp"
#include "messages/classad/limits.hpp"
#include "messages/text.hpp"

namespace kettle::classad {
namespace {

constexpr std::size_t composed_room = limits::names + 50'000;
constexpr std::size_t built_in_room = composed_room + 20'000;
constexpr std::size_t side_rooms = static_cast<std::size_t>(Room::reported) + 1;

Error refusal(std::string_view spelling, std::size_t limit, std::string_view of_what) {
  const std::string start = printable(spelling.substr(0, 40));
  if (spelling.size() > limits::name_bytes) {
    return {ErrorCode::limit_exceeded,
            fmt::format("the attribute name '{}...' is longer than {} bytes", start, limits::name_bytes)};
  }
  return {ErrorCode::limit_exceeded,
          fmt::format("the attribute name '{}' is new, and this process has reached its limit of {} {}",
                      start, limit, of_what)};
}

}  // namespace

/// Every spelling has an entry, and a name's id is the entry of its lower case. Reading takes no lock.
class NameTable {
 public:
  static NameTable& instance() {
    // Never destroyed, since other threads may use names while the process exits.
    static auto* const table = new NameTable;
    return *table;
  }

  [[nodiscard]] std::optional<Name> find(std::string_view spelling) const {
    const Slots& slots = *slots_.load(std::memory_order_acquire);
    for (std::size_t slot = hash(spelling);; ++slot) {
      const std::uint32_t found = slots[slot & (slots.size() - 1)].load(std::memory_order_acquire);
      if (found == 0) return std::nullopt;
      if (text(found - 1) == spelling) return Name((*entries_)[found - 1].id, found - 1);
    }
  }

  /// Nothing if the spelling is too long, or is new and its room has `limit` entries already.
  std::optional<Name> intern(std::string_view spelling, std::size_t limit,
                             std::optional<Room> side_room = {}) {
    if (spelling.size() > limits::name_bytes) return std::nullopt;
    if (const auto known = find(spelling)) return known;
    const std::string lowered = to_lower(spelling);
    const std::lock_guard lock(mutex_);
    if (const auto known = find(spelling)) return known;
    auto lower_case = find(lowered);
    std::size_t& taken = side_room ? taken_aside_[static_cast<std::size_t>(*side_room)] : taken_;
    if (taken >= limit) return lower_case;
    const std::size_t before = texts_.size();
    if (!lower_case) lower_case = add(lowered, static_cast<std::uint32_t>(before));
    const Name name = lowered == spelling ? *lower_case : add(spelling, lower_case->id());
    taken += texts_.size() - before;
    return name;
  }

  [[nodiscard]] std::string_view text(std::uint32_t spelling) const {
    const Entry& entry = (*entries_)[spelling];
    return {entry.text, entry.size};
  }

  [[nodiscard]] Name stand_in() const { return stand_in_; }

 private:
  struct Entry {
    const char* text;
    std::uint32_t size;
    std::uint32_t id;
  };
  /// A hash table of entry numbers plus one.
  using Slots = std::vector<std::atomic<std::uint32_t>>;
  /// The last name into a room may take two entries.
  using Entries = std::array<Entry, built_in_room + 1 + side_rooms*(limits::names_in_room + 1)>;

  NameTable() {
    slots_ = &generations_.emplace_back(2048);
    stand_in_ = add("_TooManyNames", add("_toomanynames", 0).id());
    taken_ = texts_.size();
    // These mean something though no ad defines them, so a reference must find them from the start.
    for (const char* implicit : {"CurrentTime", "MY", "TARGET", "parent", "root", "self", "toplevel"}) {
      intern(implicit, built_in_room);
    }
  }

  /// The table's address differs from run to run, so nobody can prepare names that collide.
  [[nodiscard]] std::size_t hash(std::string_view spelling) const {
    return XXH3_64bits_withSeed(spelling.data(), spelling.size(), std::hash<const void*>{}(this));
  }

  Name add(std::string_view spelling, std::uint32_t id) {
    const auto number = static_cast<std::uint32_t>(texts_.size());
    (*entries_)[number] = {texts_.emplace_back(spelling).data(), static_cast<std::uint32_t>(spelling.size()),
                           id};
    if (texts_.size() * 2 > generations_.back().size()) {
      Slots& larger = generations_.emplace_back(generations_.back().size() * 2);
      for (std::uint32_t earlier = 0; earlier < number; ++earlier) place(earlier, larger);
      slots_.store(&larger, std::memory_order_release);
    }
    place(number, generations_.back());
    return {id, number};
  }

  void place(std::uint32_t number, Slots& slots) const {
    std::size_t slot = hash(text(number));
    while (slots[slot & (slots.size() - 1)].load(std::memory_order_relaxed) != 0) ++slot;
    slots[slot & (slots.size() - 1)].store(number + 1, std::memory_order_release);
  }

  /// Left uninitialised, so that only the pages in use take memory.
  const std::unique_ptr<Entries> entries_{new Entries};
  std::atomic<const Slots*> slots_;
  Name stand_in_{0, 0};
  std::mutex mutex_;
  std::size_t taken_ = 0;
  std::array<std::size_t, side_rooms> taken_aside_{};
  std::deque<std::string> texts_;
  /// Outgrown tables stay, since a reader may still be in one.
  std::deque<Slots> generations_;
};

Name::Name(std::string_view spelling)
    : Name(NameTable::instance().intern(spelling, composed_room).value_or(NameTable::instance().stand_in())) {
}

Name Name::built_in(std::string_view spelling) {
  return NameTable::instance().intern(spelling, built_in_room).value_or(NameTable::instance().stand_in());
}

Result<Name> Name::from_input(std::string_view spelling) {
  if (const auto name = NameTable::instance().intern(spelling, limits::names)) return *name;
  return fail(refusal(spelling, limits::names, "names"));
}

Result<Name> intern_in(Room room, std::string_view spelling) {
  if (const auto name = NameTable::instance().intern(spelling, limits::names_in_room, room)) return *name;
  return fail(refusal(spelling, limits::names_in_room, "names inside expressions"));
}

std::optional<Name> find_as_spelt(std::string_view spelling) { return NameTable::instance().find(spelling); }

std::optional<Name> Name::find(std::string_view spelling) {
  if (spelling.size() > limits::name_bytes) return std::nullopt;
  const auto exact = NameTable::instance().find(spelling);
  return exact ? exact : NameTable::instance().find(to_lower(spelling));
}

std::string_view Name::text() const { return NameTable::instance().text(spelling_); }

bool alphabetically_before(Name left, Name right) {
  return compare_ignoring_case(left.text(), right.text()) < 0;
}

}  // namespace kettle::classad
