#include "runtime/actor/shell.hpp"

#include "actors/shells.hpp"
#include "actors/transfer/cache.hpp"
#include "actors/transfer/queue.hpp"
#include "actors/transfer/receiver.hpp"
#include "actors/transfer/sender.hpp"

namespace kettle {

void install_transfer(caf::actor_system& system, PostOffice& office) {
  install<FileSender, SenderSetup>(system, office);
  install<FileReceiver, ReceiverSetup>(system, office);
  install<TransferQueue, TransferQueueSetup>(system, office);
  install<InputCache, InputCacheSetup>(system, office);
}

}  // namespace kettle
