#pragma once

// A transfer has an actor at each end. The receiver asks for chunks and the sender sends no more than were
// asked for, which bounds the memory of both. Each end listens only to the node that it was told to expect.
//
// A sender may offer files instead of sending them, many at a time, and then sends nothing until it has the
// answer. It sends those that are wanted, and offers again any that are still undecided.
//
// The answer may say that the receiver has the start of one of them, from a transfer that broke off. The
// sender then sends that file first: from where the start ends if its own begins the same, and otherwise
// whole.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/bytes.hpp"
#include "messages/error.hpp"
#include "messages/protocol.hpp"

namespace kettle {

/// About the most that a chunk holds.
inline constexpr std::size_t chunk_bytes = std::size_t{256} << 10U;
inline constexpr std::size_t digest_bytes = 16;
/// In one chunk.
inline constexpr std::size_t max_offers = 1024;
/// When a transfer breaks off, less than this of a file is not worth keeping.
inline constexpr std::uint64_t least_resumed_bytes = std::uint64_t{1} << 20U;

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

/// A symbolic link, as it is. Only a sandbox takes one.
struct LinkEntry {
  std::string name;
  std::string target;
  KETTLE_MESSAGE(LinkEntry, name, target)
};

/// A kind that only a later version knows reads as `std::monostate`, and fails the transfer.
using ChunkEntry = std::variant<std::monostate, FolderEntry, FilePiece, LinkEntry>;

/// A file that the receiver may have already.
struct FileOffer {
  std::string name;
  std::uint32_t mode = 0;
  std::uint64_t size = 0;
  /// Absent if the sender would have to read the file to know it.
  std::optional<Bytes> digest;
  KETTLE_FIELDS(name, mode, size, digest)
};

/// To a receiver, once for each chunk that it asked for. Small files share a chunk.
struct FileChunk {
  std::vector<ChunkEntry> entries;
  bool last = false;
  /// With `last`: the first file that could not be read. The others were sent all the same.
  std::optional<Error> failure;
  /// Never with `last`. They come after `entries`.
  std::vector<FileOffer> offers;
  KETTLE_MESSAGE(FileChunk, entries, last, failure, offers)
};

/// The numbers are part of the wire format. One that the sender does not know counts as `send`.
enum class OfferAnswer : std::uint8_t {
  send = 0,
  have = 1,
  /// Offer it again, with its digest.
  hash = 2,
  /// Offer it again.
  later = 3,
};

/// What a receiver has of an offered file, which may be all of it.
struct FileStart {
  /// Among the offers. Its answer is `send`.
  std::uint32_t index = 0;
  std::uint64_t bytes = 0;
  /// Of those bytes.
  Bytes digest;
  KETTLE_FIELDS(index, bytes, digest)
};

/// From a receiver: one for each offer of the last chunk, in order. At any other time it is ignored.
struct AnswerOffers {
  std::vector<OfferAnswer> answers;
  std::optional<FileStart> start;
  KETTLE_MESSAGE(AnswerOffers, answers, start)
};

/// From a receiver: it has room for this many more. The first tells the sender where to send.
struct AskForChunks {
  std::uint32_t count = 0;
  KETTLE_MESSAGE(AskForChunks, count)
};

/// From the actor that spawned this end: stop, and say nothing more.
struct CancelTransfer {
  /// The link was lost, so a receiver keeps what another transfer could go on from.
  bool broke_off = false;
};

using FileSenderProtocol =
    Protocol<ActorKind::file_sender,  //
             From<Roles::submit | Roles::execute, AskForChunks, AnswerOffers>, FromThisNode<CancelTransfer>>;

using FileReceiverProtocol =
    Protocol<ActorKind::file_receiver,  //
             From<Roles::submit | Roles::execute, FileChunk>, FromThisNode<CancelTransfer>>;

}  // namespace kettle
