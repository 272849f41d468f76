#include "runtime/files/syncer.hpp"

namespace kettle {

void Syncer::handle(Context& context, SyncFiles request) {
  waiting_.push_back({context.origin(), std::move(request)});
  context.wake_soon();
}

void Syncer::wake(Context& context) {
  std::vector<const SyncSet*> sets;
  sets.reserve(waiting_.size());
  for (const Waiting& waiting : waiting_) sets.push_back(waiting.request.files.get());
  auto failures = SyncSet::sync_together(sets);

  for (std::size_t index = 0; index < waiting_.size(); ++index) {
    WriteFinished& finished = waiting_[index].request.finished;
    if (!finished.failure) finished.failure = std::move(failures[index]);
    context.reply_to(waiting_[index].requester, std::move(finished));
  }
  waiting_.clear();
}

}  // namespace kettle
