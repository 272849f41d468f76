#pragma once

// What the scheduler asks of the writer of users' event logs. It is sent only events that are committed.

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "config/submit/cluster.hpp"
#include "messages/events.hpp"
#include "messages/protocol.hpp"

namespace kettle {

/// An event, with the cluster that knows its jobs' owner and `UserLog`.
struct ClusterEvent {
  JobEvent event;
  std::shared_ptr<const submit::Cluster> cluster;
};

/// Every event up to this one can be read in its log, waits for room there, or has been given up on.
struct EventsWritten {
  EventNumber through;
  /// Set while events after this one wait for room, so that a restart must go over them again.
  std::optional<EventNumber> waiting_after;
  /// The exceptions: owners, by uid, with so much to be written that only the events before this one are.
  std::map<std::uint32_t, EventNumber> behind;
};

/// Every event up to this one is on disk. It follows `EventsWritten` by about a second, and stops short
/// of events that wait for room.
struct EventsSynced {
  EventNumber through;
};

/// In order of number. Replies: `EventsWritten`, and later `EventsSynced`. A job with no log is passed over.
struct WriteEvents {
  std::vector<ClusterEvent> events;
};

/// As `WriteEvents`, after a restart: the logs may hold any leading part of these already, down to half
/// an event, and must end up with each just once.
struct ReplayEvents {
  std::vector<ClusterEvent> events;
  /// Events up to this one are known to be written. They are here to tell a later event from an earlier
  /// one of the same second, which may read the same.
  EventNumber logged_through;
};

using LogWriterProtocol = Protocol<ActorKind::log_writer, FromThisNode<WriteEvents, ReplayEvents>>;

}  // namespace kettle
