#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "messages/error.hpp"

namespace kettle::url {

/// One file at both its ends.
struct Item {
  std::string url;
  std::filesystem::path local;
};

/// In lower case.
std::string scheme_of(std::string_view url);
bool is_built_in(std::string_view scheme);

/// Without its user, password and query.
std::string shown(std::string_view url);
/// Another program's words, cut to the length of a hold reason, with the secrets of these and of any other
/// URLs taken out.
std::string without_secrets(std::string text, std::span<const Item> items);
/// It leads with the URL. `subcode` is the hold's.
Error failure_of(std::string_view url, std::string_view problem, int subcode);

/// The URL of a file in the folder that `url` names, with the same query.
std::string url_below(std::string_view url, const std::filesystem::path& relative);
bool ends_in_slash(std::string_view url);
/// Escapes the spaces and other bytes that people type but a request cannot carry. Escapes stay as they are.
std::string fit_for_request(std::string_view url);
/// Of a `file://` URL.
Result<std::filesystem::path> path_of(std::string_view url);

}  // namespace kettle::url
