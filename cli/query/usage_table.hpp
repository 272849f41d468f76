#pragma once

// Users' and groups' usage, as `condor_userprio` shows it.

#include <string>
#include <vector>

#include "messages/classad/ad.hpp"
#include "messages/negotiator_requests.hpp"

namespace kettle::cli {

/// With HTCondor's names for the attributes.
classad::Ad usage_ad(const SubmitterUsage& usage, const NodeName& domain, UnixSeconds now);

/// Which sets of columns to show, and how to order the rows.
struct UsageView {
  bool most = false;
  bool priority = false;
  bool usage = false;
  bool quotas = false;
  bool users_under_groups = true;
};

std::string usage_table(std::vector<classad::Ad> records, const UsageView& view, UnixSeconds now);

}  // namespace kettle::cli
