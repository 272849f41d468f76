#include "runtime/url/url_text.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <vector>

#include "messages/text.hpp"

namespace kettle::url {
namespace {

constexpr auto none = std::string_view::npos;
constexpr std::string_view hidden = "...";

/// Together they are the whole URL.
struct Parts {
  /// With its "://".
  std::string_view scheme;
  std::string_view authority;
  std::string_view path;
  /// From the first `?` or `#` on.
  std::string_view query;
};

Parts parts_of(std::string_view url) {
  const auto take = [&](std::size_t count) {
    const std::string_view taken = url.substr(0, count);
    url.remove_prefix(taken.size());
    return taken;
  };
  const std::size_t colon = url.find("://");
  Parts parts;
  parts.scheme = take(colon == none ? 0 : colon + 3);
  parts.authority = take(url.find_first_of("/?#"));
  parts.path = take(url.find_first_of("?#"));
  parts.query = url;
  return parts;
}

/// A password with a bare `/` or `?` in it runs on past the authority, so this errs towards too much.
std::string_view credentials_of(std::string_view url) {
  const Parts parts = parts_of(url);
  const std::size_t mark = parts.authority.find_last_of(":@]");
  if (mark == none) return {};
  const bool is_port =
      parts.authority[mark] != ':' || parts.authority.find_first_not_of("0123456789", mark + 1) == none;
  const std::string_view rest =
      url.substr(parts.scheme.size(), is_port ? parts.authority.size() + parts.path.size() : none);
  const std::size_t at = rest.rfind('@');
  return rest.substr(0, at == none ? 0 : at);
}

/// The longer come first. Short words of a query are left, since hiding each "1" would garble a text.
std::vector<std::string_view> secrets_of(std::string_view url) {
  constexpr std::size_t shortest_word = 6;
  const std::string_view credentials = credentials_of(url);
  std::string_view query = parts_of(url).query;
  std::vector<std::string_view> secrets{credentials, credentials.substr(credentials.find(':') + 1)};
  while (!query.empty()) {
    query.remove_prefix(1);
    const std::string_view pair = query.substr(0, query.find_first_of("&#"));
    const std::string_view value = pair.substr(pair.find('=') + 1);
    if (value.size() >= shortest_word) secrets.push_back(value);
    query.remove_prefix(pair.size());
  }
  return secrets;
}

void replace_all(std::string& text, std::string_view part, std::string_view with) {
  if (part.empty()) return;
  for (auto at = text.find(part); at != none; at = text.find(part, at + with.size())) {
    text.replace(at, part.size(), with);
  }
}

std::string escaped(std::string_view text, bool (*stays)(unsigned char)) {
  std::string result;
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    result += stays(byte) ? std::string(1, each) : fmt::format("%{:02X}", byte);
  }
  return result;
}

}  // namespace

std::string scheme_of(std::string_view url) { return to_lower(url.substr(0, url.find("://"))); }

bool is_built_in(std::string_view scheme) {
  return scheme == "file" || scheme == "http" || scheme == "https";
}

std::string shown(std::string_view url) {
  const std::string_view scheme = parts_of(url).scheme;
  const std::string_view credentials = credentials_of(url);
  // What looks like a host may then be the end of a query.
  if (credentials.find_first_of("?#") != none) return fmt::format("{}{}", scheme, hidden);
  const std::string_view rest = url.substr(scheme.size() + credentials.size());
  return fmt::format("{}{}{}", scheme, credentials.empty() ? "" : hidden,
                     rest.substr(0, rest.find_first_of("?#")));
}

std::string without_secrets(std::string text, std::span<const Item> items) {
  constexpr std::size_t longest = 600;
  for (const Item& item : items) replace_all(text, item.url, shown(item.url));
  for (auto at = text.find("://"); at != none; at = text.find("://", at + 1)) {
    const std::string_view word = std::string_view(text).substr(at, text.find_first_of(" \t\n\"", at) - at);
    text.replace(at, word.size(), shown(word));
  }
  for (const Item& item : items) {
    for (const std::string_view secret : secrets_of(item.url)) replace_all(text, secret, hidden);
  }
  return std::string(trim(text).substr(0, longest));
}

Error failure_of(std::string_view url, std::string_view problem, int subcode) {
  return {ErrorCode::unavailable, fmt::format("{}: {}", shown(url), problem), subcode};
}

std::string url_below(std::string_view url, const std::filesystem::path& relative) {
  const std::string_view query = parts_of(url).query;
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::string_view("/-._~").find(static_cast<char>(byte)) != none;
  };
  // Plug-ins for other schemes take the path as it is written.
  const std::string name =
      is_built_in(scheme_of(url)) ? escaped(relative.native(), is_plain) : relative.native();
  return fmt::format("{}{}{}{}", url.substr(0, url.size() - query.size()), ends_in_slash(url) ? "" : "/",
                     name, query);
}

bool ends_in_slash(std::string_view url) { return parts_of(url).path.ends_with('/'); }

std::string fit_for_request(std::string_view url) {
  const Parts parts = parts_of(url);
  const std::size_t host_end = parts.scheme.size() + parts.authority.size();
  return escaped(url.substr(0, host_end), [](unsigned char byte) { return byte > ' '; }) +
         escaped(url.substr(host_end), [](unsigned char byte) { return std::isgraph(byte) != 0; });
}

Result<std::filesystem::path> path_of(std::string_view url) {
  const Parts parts = parts_of(url);
  if (parts.path.empty() || !(parts.authority.empty() || equal_ignoring_case(parts.authority, "localhost"))) {
    return fail(failure_of(url, "a file URL needs a whole path, as in file:///data/x", EINVAL));
  }
  // To drop the rest would be to read or overwrite another file than was meant.
  if (!parts.query.empty())
    return fail(failure_of(url, "in a file URL, write ? as %3F and # as %23", EINVAL));

  int length = 0;
  char* decoded =
      ::curl_easy_unescape(nullptr, parts.path.data(), static_cast<int>(parts.path.size()), &length);
  const std::string path(decoded, static_cast<std::size_t>(length));
  ::curl_free(decoded);
  if (path.find('\0') != none) return fail(failure_of(url, "a path cannot have %00 in it", EINVAL));
  return path;
}

}  // namespace kettle::url
