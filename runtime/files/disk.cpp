#include "runtime/files/disk.hpp"

#include "runtime/files/file_reader.hpp"
#include "runtime/files/file_writer.hpp"
#include "runtime/files/sandbox.hpp"
#include "runtime/files/syncer.hpp"
#include "runtime/log.hpp"

namespace kettle {

Disk::Disk() = default;
Disk::Disk(Disk&&) noexcept = default;
Disk& Disk::operator=(Disk&&) noexcept = default;
Disk::~Disk() = default;

void Disk::handle(Context& context, const MakeSandbox& request) {
  context.reply(SandboxMade{make_sandbox(request), make_other_folders(request)});
}

void Disk::handle(Context& context, const RemoveSandbox& request) {
  if (const auto removed = remove_sandbox(request.folder); !removed) {
    log::warning("cannot remove all of a sandbox: {}", removed.error().message);
  }
  context.reply(SandboxRemoved{});
}

void Disk::handle(Context& context, BeginRead request) {
  readers_[context.origin().sender] = std::make_unique<FileReader>(std::move(request.plan));
  handle(context, ReadChunk{});
}

void Disk::handle(Context& context, ReadChunk /*request*/) {
  const auto reader = readers_.find(context.origin().sender);
  if (reader == readers_.end()) return;
  FileChunk chunk = reader->second->next_chunk();
  if (chunk.last) readers_.erase(reader);
  context.reply(ChunkRead{std::move(chunk)});
}

void Disk::handle(Context& context, const BeginWrite& request) {
  writers_[context.origin().sender] = std::make_unique<FileWriter>(request.plan, context.now().wall);
}

void Disk::handle(Context& context, const WriteChunk& request) {
  const auto writer = writers_.find(context.origin().sender);
  if (writer == writers_.end()) return;
  writer->second->write(request.chunk);
  if (!request.chunk.last) return context.reply(ChunkWritten{});

  WriteFinished finished = writer->second->take_outcome();
  SyncSet unsynced = writer->second->take_unsynced();
  writers_.erase(writer);
  if (unsynced.empty()) return context.reply(std::move(finished));
  context.forward(Proxy<SyncerProtocol>{}, context.origin(),
                  SyncFiles{std::make_shared<const SyncSet>(std::move(unsynced)), std::move(finished)});
}

void Disk::handle(Context& context, CloseFiles /*request*/) {
  readers_.erase(context.origin().sender);
  writers_.erase(context.origin().sender);
}

void Disk::handle(Context& context, const ReadTail& request) {
  auto tail = read_tail(request);
  if (!tail) return context.reply(std::move(tail.error()));
  context.reply(std::move(*tail));
}

}  // namespace kettle
