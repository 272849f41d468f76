#include "actors/transfer/receiver.hpp"

#include <fmt/core.h>

namespace kettle {

std::optional<Hold> hold_for(const FilesReceived& received, HoldCode code, std::string_view sending_side,
                             std::string_view receiving_side) {
  const bool unread = received.read_failure.has_value();
  const std::optional<Error>& failure = unread ? received.read_failure : received.written.failure;
  if (!failure) return std::nullopt;
  return Hold{code, failure->system_code,
              fmt::format("{} ({} the job's {} on {})", failure->message, unread ? "reading" : "writing",
                          code == HoldCode::input_transfer ? "input" : "output",
                          unread ? sending_side : receiving_side)};
}

void FileReceiver::start(Context& context) const { context.send(setup_.sender, AskForChunks{window}); }

void FileReceiver::handle(Context& context, FileChunk chunk) {
  if (context.origin().as<FileSenderProtocol>() != setup_.sender || stage_ == Stage::has_all) return;
  if (++unwritten_ > window) {
    context.send(setup_.disk, CloseFiles{});
    return finish(context, {Error{ErrorCode::limit_exceeded, "the sender sent more than it was asked for"}});
  }
  read_failure_ = std::move(chunk.failure);
  if (stage_ == Stage::waiting) {
    // With nothing to write there is nothing to sync, and the job can end that much sooner.
    if (chunk.last && chunk.entries.empty()) return finish(context, {});
    context.send(setup_.disk, BeginWrite{std::move(setup_.plan)});
  }
  stage_ = chunk.last ? Stage::has_all : Stage::writing;
  context.send(setup_.disk, WriteChunk{std::move(chunk)});
}

void FileReceiver::handle(Context& context, ChunkWritten /*written*/) {
  --unwritten_;
  if (stage_ != Stage::has_all) context.send(setup_.sender, AskForChunks{1});
}

void FileReceiver::handle(Context& context, WriteFinished finished) { finish(context, std::move(finished)); }

void FileReceiver::handle(Context& context, CancelTransfer /*cancel*/) const {
  if (stage_ == Stage::writing) context.send(setup_.disk, CloseFiles{});
  context.quit();
}

void FileReceiver::finish(Context& context, WriteFinished finished) {
  context.reply_to({setup_.parent}, FilesReceived{std::move(read_failure_), std::move(finished)});
  context.quit();
}

}  // namespace kettle
