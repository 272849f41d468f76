#pragma once

#include <map>
#include <vector>

#include "runtime/url/http.hpp"

namespace kettle::url {

struct Entry {
  Item item;
  bool optional = false;
};

struct Request {
  std::vector<Entry> entries;
  std::map<std::string, std::filesystem::path> plugins;
  /// For plug-ins.
  std::vector<std::string> environment;
  Patience patience;
};

/// Into the current folder. It stops at the first failure.
Result<> fetch_all(const Request& request);

/// From the current folder, out of which it removes what it has sent. It goes on past a file that is missing,
/// and stops at any other failure.
Result<> send_all(const Request& request);

}  // namespace kettle::url
