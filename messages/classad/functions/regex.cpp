// PCRE2's match limit starts afresh at each position in the subject and does not count scanning, so it alone
// bounds nothing. Patterns are therefore compiled to call back before each item, which charges for the work
// since the last.

#include "messages/classad/functions/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "messages/classad/internal/letters.hpp"

namespace kettle::classad {
namespace {

constexpr std::uint64_t steps_per_pattern_byte = 16;
constexpr std::uint64_t steps_per_search = 32;
constexpr std::uint64_t steps_per_item = 3;
/// The search for a first letter runs at the speed of `memchr`.
constexpr std::size_t skipped_bytes_per_step = 128;
constexpr std::size_t most_cached_patterns = 64;

template <auto Free>
struct Freer {
  void operator()(auto* pointer) const { Free(pointer); }
};
template <class T, auto Free>
using Owned = std::unique_ptr<T, Freer<Free>>;

PCRE2_SPTR bytes_of(std::string_view text) {
  return static_cast<PCRE2_SPTR>(static_cast<const void*>(text.empty() ? "" : text.data()));
}

std::uint32_t flags_for(std::string_view options) {
  // Unicode classes can take far longer to compile than their length suggests.
  std::uint32_t flags = PCRE2_AUTO_CALLOUT | PCRE2_NEVER_UTF | PCRE2_NEVER_UCP;
  if (has_option(options, 'i')) flags |= PCRE2_CASELESS;
  if (has_option(options, 'm')) flags |= PCRE2_MULTILINE;
  if (has_option(options, 's')) flags |= PCRE2_DOTALL;
  if (has_option(options, 'x')) flags |= PCRE2_EXTENDED;
  return flags;
}

/// Null if it does not compile. A constraint meets the same pattern in ad after ad, so each thread keeps
/// some.
std::shared_ptr<const pcre2_code> compiled(std::string_view pattern, std::uint32_t flags) {
  thread_local std::map<std::pair<std::uint32_t, std::string>, std::shared_ptr<const pcre2_code>> cache;
  std::pair key{flags, std::string(pattern)};
  if (const auto found = cache.find(key); found != cache.end()) return found->second;
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code = pcre2_compile(bytes_of(pattern), pattern.size(), flags, &error, &offset, nullptr);
  if (code == nullptr) return nullptr;
  if (cache.size() == most_cached_patterns) cache.clear();
  return cache[std::move(key)] = std::shared_ptr<const pcre2_code>(code, Freer<pcre2_code_free>());
}

/// How far an item can read and then fail, which moves nothing: a counted repeat, or a back reference.
std::size_t reach_of(std::string_view item, std::size_t remaining) {
  if (item.size() < 2) return 0;
  const bool refers_back =
      item[0] == '\\' ? is_digit(item[1]) || item[1] == 'g' || item[1] == 'k' : item.starts_with("(?P=");
  if (refers_back) return remaining;
  std::size_t reach = item.size();
  for (std::size_t brace = item.find('{'); brace != std::string_view::npos;
       brace = item.find('{', brace + 1)) {
    std::size_t count = 0;
    const std::size_t digits = std::min(item.find_first_not_of(" \t", brace + 1), item.size());
    std::from_chars(item.data() + digits, item.data() + item.size(), count);
    reach += std::min(count, remaining);
  }
  return reach;
}

}  // namespace

bool has_option(std::string_view options, char letter) {
  return std::ranges::any_of(options, [&](char option) { return folded(option) == letter; });
}

class Regex::Matcher {
 public:
  Matcher(Evaluator& evaluator, std::string_view pattern, std::shared_ptr<const pcre2_code> code)
      : evaluator_(evaluator),
        pattern_(pattern),
        code_(std::move(code)),
        data_(pcre2_match_data_create_from_pattern(code_.get(), nullptr)),
        context_(pcre2_match_context_create(nullptr)),
        // PCRE2 copies every group's offsets at each point to which it may come back.
        steps_per_item_(steps_per_item + pcre2_get_ovector_count(data_.get()) / 4) {
    pcre2_set_match_limit(context_.get(), limits::steps);
    pcre2_set_heap_limit(context_.get(), limits::evaluation_bytes >> 10U);
    pcre2_set_callout(context_.get(), before_item, this);
    std::size_t size = 0;
    pcre2_pattern_info(code_.get(), PCRE2_INFO_SIZE, &size);
    evaluator_.spend(size);
  }

  bool search(std::string_view subject, std::size_t from) {
    if (!evaluator_.spend(steps_per_search + (subject.size() - from) / skipped_bytes_per_step)) return false;
    subject_ = subject;
    position_ = from;
    groups_ =
        pcre2_match(code_.get(), bytes_of(subject), subject.size(), from, 0, data_.get(), context_.get());
    if (groups_ == PCRE2_ERROR_NOMATCH) evaluator_.spend_on_text(subject.size() - position_);
    if (groups_ < 0 && groups_ != PCRE2_ERROR_NOMATCH) evaluator_.give_up();
    return groups_ > 0;
  }

  [[nodiscard]] std::size_t offset(std::size_t index) const {
    return pcre2_get_ovector_pointer(data_.get())[index];
  }

  [[nodiscard]] std::optional<std::string_view> group(std::size_t number) const {
    if (std::cmp_greater_equal(number, groups_)) return std::nullopt;
    const std::size_t start = offset(2 * number);
    return start == PCRE2_UNSET ? "" : subject_.substr(start, offset(2 * number + 1) - start);
  }

 private:
  static int before_item(pcre2_callout_block* block, void* self) {
    return static_cast<Matcher*>(self)->charge(*block) ? 0 : PCRE2_ERROR_CALLOUT;
  }

  bool charge(const pcre2_callout_block& block) {
    const std::size_t moved =
        std::max(position_, block.current_position) - std::min(position_, block.current_position);
    position_ = block.current_position;
    const std::string_view item =
        pattern_.substr(std::min(block.pattern_position, pattern_.size()), block.next_item_length);
    return evaluator_.spend(steps_per_item_ + (moved + reach_of(item, subject_.size() - position_)) /
                                                  Evaluator::bytes_per_step);
  }

  Evaluator& evaluator_;
  std::string_view pattern_;
  std::shared_ptr<const pcre2_code> code_;
  Owned<pcre2_match_data, pcre2_match_data_free> data_;
  Owned<pcre2_match_context, pcre2_match_context_free> context_;
  std::uint64_t steps_per_item_;
  std::string_view subject_;
  std::size_t position_ = 0;
  int groups_ = 0;
};

Regex::Regex(Evaluator& evaluator, std::string_view pattern, std::string_view options) {
  // Charged whether or not it is cached, so that the budget runs out at the same point every time.
  if (!evaluator.spend(pattern.size() * steps_per_pattern_byte + options.size())) return;
  if (auto code = compiled(pattern, flags_for(options)))
    matcher_ = std::make_unique<Matcher>(evaluator, pattern, std::move(code));
}

Regex::~Regex() = default;

bool Regex::search(std::string_view subject, std::size_t from) { return matcher_->search(subject, from); }
std::size_t Regex::start() const { return matcher_->offset(0); }
std::size_t Regex::end() const { return matcher_->offset(1); }
std::optional<std::string_view> Regex::group(std::size_t number) const { return matcher_->group(number); }

}  // namespace kettle::classad
