#pragma once

#include <optional>

#include "runtime/actor/context.hpp"
#include "runtime/files/protocol.hpp"

namespace kettle {

struct ReceiverSetup {
  WritePlan plan;
  Proxy<FileSenderProtocol> sender;
  /// Who is told `FilesReceived`.
  Address parent;
  /// Its parent's, so that work on one sandbox stays in order.
  Proxy<DiskProtocol> disk;
};

struct FilesReceived {
  /// The first file that the sending side could not read.
  std::optional<Error> read_failure;
  WriteFinished written;
};

/// If the transfer failed: a hold whose reason leads with the file, and then says on which side.
std::optional<Hold> hold_for(const FilesReceived& received, HoldCode code, std::string_view sending_side,
                             std::string_view receiving_side);

/// The end of a transfer that writes. It asks for a chunk for each that the disk has taken.
class FileReceiver {
 public:
  using Protocol = FileReceiverProtocol;
  using Replies = TypeList<ChunkWritten, WriteFinished>;

  /// Enough to keep a disk and a local network busy, at 256 KiB a chunk.
  static constexpr std::uint32_t window = 8;

  explicit FileReceiver(ReceiverSetup setup) : setup_(std::move(setup)) {}

  void start(Context& context) const;
  void handle(Context& context, FileChunk chunk);
  void handle(Context& context, ChunkWritten written);
  void handle(Context& context, WriteFinished finished);
  void handle(Context& context, CancelTransfer cancel) const;

 private:
  enum class Stage : std::uint8_t { waiting, writing, has_all };

  void finish(Context& context, WriteFinished finished);

  ReceiverSetup setup_;
  Stage stage_ = Stage::waiting;
  std::uint32_t unwritten_ = 0;
  std::optional<Error> read_failure_;
};

}  // namespace kettle
