#pragma once

// A transfer has an actor at each end. The receiver asks for chunks and the sender sends no more than were
// asked for, which bounds the memory of both. Each end listens only to the node that it was told to expect.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/bytes.hpp"
#include "messages/error.hpp"
#include "messages/protocol.hpp"

namespace kettle {

struct FolderEntry {
  /// Relative, with `/` between its parts. The receiver decides where it goes.
  std::string name;
  std::uint32_t mode = 0;
  KETTLE_MESSAGE(FolderEntry, name, mode)
};

/// Part of a file. A file's pieces come in order, with nothing between them.
struct FilePiece {
  std::string name;
  std::uint32_t mode = 0;
  std::uint64_t offset = 0;
  Bytes bytes;
  /// The XXH3-128 of the whole file, in canonical form. Only the last piece has it.
  std::optional<Bytes> digest;
  KETTLE_MESSAGE(FilePiece, name, mode, offset, bytes, digest)
};

/// A kind that only a later version knows reads as `std::monostate`, and fails the transfer.
using ChunkEntry = std::variant<std::monostate, FolderEntry, FilePiece>;

/// To a receiver, once for each chunk that it asked for. Small files share a chunk.
struct FileChunk {
  std::vector<ChunkEntry> entries;
  bool last = false;
  /// With `last`: the first file that could not be read. The others were sent all the same.
  std::optional<Error> failure;
  KETTLE_MESSAGE(FileChunk, entries, last, failure)
};

/// From a receiver: it has room for this many more. The first tells the sender where to send.
struct AskForChunks {
  std::uint32_t count = 0;
  KETTLE_MESSAGE(AskForChunks, count)
};

/// From the actor that spawned this end: stop, and say nothing more.
struct CancelTransfer {};

using FileSenderProtocol =
    Protocol<ActorKind::file_sender,  //
             From<Roles::submit | Roles::execute, AskForChunks>, FromThisNode<CancelTransfer>>;

using FileReceiverProtocol =
    Protocol<ActorKind::file_receiver,  //
             From<Roles::submit | Roles::execute, FileChunk>, FromThisNode<CancelTransfer>>;

}  // namespace kettle
