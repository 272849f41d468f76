#pragma once

#include <optional>

#include "actors/transfer/receiver.hpp"
#include "actors/transfer/spool.hpp"

namespace kettle {

/// Keeps a job's checkpoints in the spool. A new one has a folder of its own, and the last is removed only
/// once the new one's number is committed, so a crash at any moment leaves a whole checkpoint.
class Checkpointer {
 public:
  Checkpointer(const Spool& spool, JobId job, const classad::Ad& ad);

  [[nodiscard]] bool has_one() const { return last_.has_value(); }
  [[nodiscard]] ReadPlan last_one() const;
  [[nodiscard]] bool is_idle() const { return !receiver_ && !committing_; }
  [[nodiscard]] bool is_receiver(const Origin& origin) const {
    return receiver_ == origin.as<FileReceiverProtocol>();
  }

  void fetch(Context& context, Proxy<FileSenderProtocol> sender, TransferTicket ticket);
  /// The new one is whole. Returns the changes to the job that make it count.
  classad::Ad begin_commit(UnixSeconds now);
  void committed(Context& context);
  /// Drops one that is not yet whole.
  void cancel(Context& context);

 private:
  [[nodiscard]] std::int64_t next() const { return last_.value_or(-1) + 1; }

  const Spool& spool_;
  JobId job_;
  std::optional<std::int64_t> last_;
  std::optional<Proxy<FileReceiverProtocol>> receiver_;
  bool committing_ = false;
};

}  // namespace kettle
