#include "actors/accountant/saver.hpp"

namespace kettle::accounting {
namespace {

/// A crash loses no more usage than this.
constexpr Duration save_interval = std::chrono::minutes(1);
constexpr std::size_t most_pending = 64;

}  // namespace

void Saver::save_if_due(Context& context, UsageBook& usage) {
  if (due_ && *due_ <= context.now().steady) {
    due_.reset();
    if (pending_.empty() && usage.has_changes()) save_now(context, usage, nullptr);
  }
  if (!due_ && usage.has_changes()) due_ = context.now().steady + save_interval;
  if (due_) context.wake_at(*due_);
}

void Saver::save_now(Context& context, UsageBook& usage, Then then) {
  context.send(Proxy<StoreProtocol>{}, Commit{usage.take_changes(context.now())});
  pending_.push_back(std::move(then));
}

void Saver::handle(Context& context, Committed /*committed*/) {
  if (pending_.empty()) return;
  if (pending_.front()) pending_.front()(context);
  pending_.pop_front();
}

bool Saver::is_backed_up() const { return pending_.size() >= most_pending; }

}  // namespace kettle::accounting
