#pragma once

// HTCondor's protocol for plug-ins that move many files in one run:
//
//   PROGRAM -infile IN -outfile OUT [-upload]
//
// IN has an ad for each file, with `Url` and `LocalFileName`. The plug-in writes to OUT an ad for each, with
// `TransferSuccess`, perhaps `TransferError`, and `TransferUrl` or `TransferFileName`.

#include <vector>

#include "runtime/url/url_text.hpp"

namespace kettle::url {

struct Plugin {
  std::filesystem::path program;
  std::vector<std::string> environment;
  bool uploads = false;
};

/// It succeeds only if the plug-in exits with 0 and vouches for every file, and what it fetched is there.
Result<> run_plugin(const Plugin& plugin, std::span<const Item> items);

}  // namespace kettle::url
