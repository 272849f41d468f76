#pragma once

#include <filesystem>

#include "messages/error.hpp"
#include "messages/principal.hpp"
#include "runtime/files/descriptor.hpp"

namespace kettle::platform {

/// These take a path of any length, which `sockaddr_un` does not.
Result<Descriptor> connect_unix(const std::filesystem::path& path);
/// Replaces whatever is at `path`.
Result<Descriptor> listen_unix(const std::filesystem::path& path);

/// The kernel's word on who connected. The name is left empty.
Result<Account> peer_account(int socket);

}  // namespace kettle::platform
