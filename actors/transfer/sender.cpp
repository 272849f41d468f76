#include "actors/transfer/sender.hpp"

namespace kettle {

void FileSender::handle(Context& context, AskForChunks ask) {
  const auto asker = context.origin().as<FileReceiverProtocol>();
  if (asker.link != setup_.receiver_link || asker != receiver_.value_or(asker) || ask.count == 0) return;
  asked_for_ += ask.count;
  if (receiver_) return read_next(context);
  receiver_ = asker;
  reading_ = true;
  context.send(setup_.disk, BeginRead{std::move(setup_.plan)});
}

void FileSender::handle(Context& context, ChunkRead read) {
  const bool last = read.chunk.last;
  context.send(receiver_.value(), std::move(read.chunk));
  if (last) return context.quit();
  --asked_for_;
  reading_ = false;
  read_next(context);
}

void FileSender::handle(Context& context, CancelTransfer /*cancel*/) const {
  if (receiver_) context.send(setup_.disk, CloseFiles{});
  context.quit();
}

void FileSender::read_next(Context& context) {
  if (asked_for_ > 0 && !std::exchange(reading_, true)) context.send(setup_.disk, ReadChunk{});
}

}  // namespace kettle
