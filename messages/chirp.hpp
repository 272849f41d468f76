// What a running job asks of its own ad, with `condor_chirp`. A call goes from the worker's job socket to the
// machine, the slot and the job actor, and its answer comes back the same way.
#pragma once

#include <string>
#include <variant>

#include "messages/claims.hpp"
#include "messages/protocol.hpp"

namespace kettle {

/// In a job's environment: the path of its worker's job socket, and "SLOT.TURN" for `Chirp`.
inline constexpr const char* job_socket_variable = "_KETTLE_JOB_SOCKET";
inline constexpr const char* job_key_variable = "_KETTLE_JOB_KEY";

/// Of a name, an expression or a note.
inline constexpr std::size_t max_chirp_bytes = std::size_t{16} << 10;

struct GetJobAttribute {
  std::string name;
  KETTLE_MESSAGE(GetJobAttribute, name)
};

struct SetJobAttribute {
  std::string name;
  /// In the old syntax.
  std::string expression;
  KETTLE_MESSAGE(SetJobAttribute, name, expression)
};

/// Adds an event to the job's log.
struct AddLogNote {
  std::string text;
  KETTLE_MESSAGE(AddLogNote, text)
};

/// One that only a later version knows reads as `std::monostate`, and is refused.
using ChirpCall = std::variant<std::monostate, GetJobAttribute, SetJobAttribute, AddLogNote>;

struct ChirpReply {
  /// For `GetJobAttribute`: the expression, as text.
  std::string value;
  KETTLE_MESSAGE(ChirpReply, value)
};

/// From a process on the job socket. It is refused unless that slot is running that turn under the caller's
/// uid. The reply to a change follows its commit, and a duplicate makes the change again.
struct Chirp {
  using Reply = ChirpReply;
  Instance slot;
  Turn turn;
  ChirpCall call;
  KETTLE_MESSAGE(Chirp, slot, turn, call)
};

/// The outcome of a `ChirpCall`, on its way back. Those of one attempt keep the order of the calls.
struct ChirpAnswered {
  std::variant<ChirpReply, Error> answer;
  KETTLE_MESSAGE(ChirpAnswered, answer)
};

}  // namespace kettle
