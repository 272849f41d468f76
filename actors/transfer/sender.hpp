#pragma once

#include <optional>

#include "runtime/actor/context.hpp"
#include "runtime/files/protocol.hpp"

namespace kettle {

struct SenderSetup {
  ReadPlan plan;
  /// The link that the receiver will ask over.
  LinkId receiver_link;
  /// Its parent's, so that work on one sandbox stays in order.
  Proxy<DiskProtocol> disk;
};

/// The end of a transfer that reads. It reads nothing until it is asked, and ends with its last chunk.
class FileSender {
 public:
  using Protocol = FileSenderProtocol;
  using Replies = TypeList<ChunkRead>;

  explicit FileSender(SenderSetup setup) : setup_(std::move(setup)) {}

  void handle(Context& context, AskForChunks ask);
  void handle(Context& context, ChunkRead read);
  void handle(Context& context, CancelTransfer cancel) const;

 private:
  void read_next(Context& context);

  SenderSetup setup_;
  std::optional<Proxy<FileReceiverProtocol>> receiver_;
  std::uint64_t asked_for_ = 0;
  bool reading_ = false;
};

}  // namespace kettle
