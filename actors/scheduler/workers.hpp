#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "actors/scheduler/dispatcher.hpp"

namespace kettle::scheduling {

/// The machines that are connected to this scheduler, and the attempts on those that no longer are.
///
/// Such an attempt may still be running, so its job must wait until the machine comes back and says whether
/// it is, or until its lease has certainly run out.
class Workers {
 public:
  struct Reunion {
    std::vector<HeldClaim> held;
    std::int64_t asked_at = 0;
    /// False if it replaces another process's session, which may be that of a copy of the machine's home.
    bool vouches = true;
  };

  struct Attachment {
    enum class Kind : std::uint8_t { stale, same_session, new_session } kind = Kind::stale;
    /// The links of an earlier session that had not been seen to close.
    std::vector<LinkId> superseded;
    /// Set when this link makes the pair.
    std::optional<Reunion> reunion;
  };

  struct Absence {
    struct Wait {
      Instant until;
      LimitAmounts limits;
    };

    std::map<JobId, Wait> jobs;
    /// When the first of their leases ends.
    Instant soonest = Instant::max();
    /// What those jobs may still hold of concurrency limits.
    LimitAmounts limits;

    void take_overdue(Instant now, std::vector<JobId>& overdue);
  };

  Attachment attach(const NodeName& machine, LinkId link, AttachMachine attach);
  /// Forgets the machine that this link was to, and returns it with its other link, if it had one.
  std::optional<std::pair<NodeName, std::optional<LinkId>>> detach(LinkId link);
  /// Only once it has both.
  [[nodiscard]] std::optional<WorkerLinks> links_of(const NodeName& machine) const;

  void await(const NodeName& machine, const QueuedJobs& job, Instant until);
  [[nodiscard]] const std::map<NodeName, Absence>& absences() const { return absences_; }
  [[nodiscard]] std::optional<Instant> awaited_until(const NodeName& machine, JobId job) const;
  [[nodiscard]] std::set<NodeName> awaited() const;
  /// These return the jobs that need wait no longer.
  std::set<JobId> stop_awaiting(const NodeName& machine);
  std::vector<JobId> give_up(Context& context);

 private:
  struct Session {
    std::uint64_t number = 0;
    std::uint64_t process = 0;
    Reunion reunion;
    std::optional<LinkId> control;
    std::optional<LinkId> transfers;
  };

  std::map<NodeName, Session> sessions_;
  std::map<LinkId, NodeName> by_link_;
  std::map<NodeName, Absence> absences_;
};

}  // namespace kettle::scheduling
