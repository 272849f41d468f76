#pragma once

#include <map>
#include <memory>

#include "runtime/actor/context.hpp"
#include "runtime/files/protocol.hpp"

namespace kettle {

class FileReader;
class FileWriter;

/// Does other actors' work on users' files. The `WriteFinished` of a durable write comes from the `Syncer`.
class Disk {
 public:
  using Protocol = DiskProtocol;

  Disk();
  Disk(Disk&&) noexcept;
  Disk& operator=(Disk&&) noexcept;
  ~Disk();

  static void handle(Context& context, const MakeSandbox& request);
  static void handle(Context& context, const RemoveSandbox& request);
  void handle(Context& context, BeginRead request);
  void handle(Context& context, ReadChunk request);
  void handle(Context& context, const BeginWrite& request);
  void handle(Context& context, const WriteChunk& request);
  void handle(Context& context, CloseFiles request);
  static void handle(Context& context, const ReadTail& request);

 private:
  std::map<Address, std::unique_ptr<FileReader>> readers_;
  std::map<Address, std::unique_ptr<FileWriter>> writers_;
};

}  // namespace kettle
