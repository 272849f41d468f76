#include "actors/transfer/queue.hpp"

namespace kettle {

void TransferQueue::handle(Context& context, AskForTurns ask) {
  TransferLane& lane = lanes_.at(static_cast<std::size_t>(ask.direction));
  lane.ask(context, std::move(ask));
  lane.advance(context);
}

void TransferQueue::handle(Context& context, LeaveQueue leave) {
  for (TransferLane& lane : lanes_) {
    if (lane.leave(context, leave)) lane.advance(context);
  }
}

void TransferQueue::handle(Context& context, ExplainTransfer request) const {
  TransferExplained explained;
  for (const TransferLane& lane : lanes_) {
    if (!explained.wait) explained.wait = lane.wait_of(request.job);
  }
  context.reply(explained);
}

void TransferQueue::wake(Context& context) {
  for (TransferLane& lane : lanes_) lane.advance(context);
}

}  // namespace kettle
