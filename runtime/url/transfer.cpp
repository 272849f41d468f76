#include "runtime/url/transfer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "runtime/url/local_files.hpp"
#include "runtime/url/plugin.hpp"

namespace kettle::url {
namespace {

namespace fs = std::filesystem;

/// By plug-in. The empty path has those that need none.
using Shares = std::map<fs::path, std::vector<const Entry*>>;

Result<fs::path> plugin_for(const std::string& url, const Request& request) {
  const std::string scheme = scheme_of(url);
  // In `work+box://`, the part before the plus names a credential.
  for (const std::string& name : {scheme, scheme.substr(scheme.rfind('+') + 1)}) {
    if (const auto found = request.plugins.find(name); found != request.plugins.end()) return found->second;
  }
  if (is_built_in(scheme)) return fs::path();
  return fail(failure_of(url,
                         fmt::format("the worker has no plug-in for {}:// in its [execute.plugins]", scheme),
                         EPROTONOSUPPORT));
}

Result<Shares> share_out(const Request& request) {
  Shares shares;
  for (const Entry& entry : request.entries) {
    const auto plugin = plugin_for(entry.item.url, request);
    if (!plugin) return fail(plugin.error());
    shares[*plugin].push_back(&entry);
  }
  return shares;
}

bool is_folder(const fs::path& path) {
  std::error_code left_for_opening;
  return fs::is_directory(path, left_for_opening);
}

bool leads_out(const fs::path& normal) { return normal.is_absolute() || *normal.begin() == ".."; }

Result<> check_name(const Item& item) {
  const fs::path name = (item.local / ".").lexically_normal();
  if (leads_out(name)) return fail(failure_of(item.url, "its name leads out of the sandbox", EINVAL));
  if (name == "." && scheme_of(item.url) != "file") {
    return fail(failure_of(item.url, "the URL does not end in a file's name", EINVAL));
  }
  return {};
}

Result<> fetch_built_in(std::span<const Item> items, const Patience& patience) {
  Http http(patience);
  Copier copier(false);
  for (const Item& item : items) {
    const auto copy = [&](const fs::path& from) { return copier.copy(from, item.local); };
    if (auto done = scheme_of(item.url) == "file" ? path_of(item.url).and_then(copy) : http.get(item);
        !done) {
      return done;
    }
  }
  return {};
}

/// The item itself, or the files in it.
Result<std::vector<Item>> files_of(const Item& item) {
  if (!is_folder(item.local)) return std::vector{item};
  const auto contents = contents_of(item.local);
  if (!contents) return fail(contents.error());
  std::vector<Item> files;
  for (const fs::path& name : contents->files)
    files.push_back({url_below(item.url, name), item.local / name});
  return files;
}

class Sender {
 public:
  explicit Sender(const Request& request) : request_(request), http_(request.patience) {}

  Result<> send(const Shares& shares) {
    Result<> outcome;
    for (auto share = shares.begin(); outcome && share != shares.end(); ++share) {
      const std::vector<Item> items = those_present(share->second);
      outcome = share->first.empty() ? send_built_in(items) : send_through(share->first, items);
    }
    if (auto synced = copier_.sync_folders(); !synced) return synced;
    // Only now, since a file may go to two places.
    for (const fs::path& path : sent_) remove_from_sandbox(path);
    if (missing_) return fail(*missing_);
    return outcome;
  }

 private:
  std::vector<Item> those_present(std::span<const Entry* const> entries) {
    std::vector<Item> items;
    for (const Entry* entry : entries) {
      if (::access(entry->item.local.c_str(), F_OK) == 0) {
        items.push_back(entry->item);
      } else if (!missing_ && !(entry->optional && errno == ENOENT)) {
        missing_ = system_error(entry->item.local.native(), errno);
      }
    }
    return items;
  }

  Result<> send_built_in(std::span<const Item> items) {
    for (Item item : items) {
      if (ends_in_slash(item.url) && !is_folder(item.local))
        item.url = url_below(item.url, item.local.filename());
      const auto copy = [&](const fs::path& to) { return copier_.copy(item.local, to); };
      if (auto done = scheme_of(item.url) == "file" ? path_of(item.url).and_then(copy) : put(item); !done) {
        return done;
      }
      sent_.push_back(item.local);
    }
    return {};
  }

  Result<> put(const Item& item) {
    const auto files = files_of(item);
    if (!files) return fail(files.error());
    for (const Item& file : *files) {
      if (auto done = http_.put(file); !done) return done;
    }
    return {};
  }

  Result<> send_through(const fs::path& program, std::span<const Item> items) {
    std::vector<Item> all;
    for (const Item& item : items) {
      const auto files = files_of(item);
      if (!files) return fail(files.error());
      all.insert(all.end(), files->begin(), files->end());
    }
    if (auto done = run_plugin({program, request_.environment, true}, all); !done) return done;
    for (const Item& item : items) sent_.push_back(item.local);
    return {};
  }

  /// What a name reaches outside the sandbox, as through a link, is the user's own and stays.
  static void remove_from_sandbox(const fs::path& name) {
    std::error_code error;
    const fs::path whole = fs::absolute(name.has_filename() ? name : name.parent_path(), error);
    const fs::path real = fs::canonical(whole.parent_path(), error) / whole.filename();
    if (error) return;
    const fs::path inside = real.lexically_normal().lexically_relative(fs::current_path(error));
    if (!inside.empty() && inside != "." && !leads_out(inside)) fs::remove_all(inside, error);
  }

  const Request& request_;
  Http http_;
  Copier copier_{true};
  std::vector<fs::path> sent_;
  std::optional<Error> missing_;
};

}  // namespace

Result<> fetch_all(const Request& request) {
  const auto shares = share_out(request);
  if (!shares) return fail(shares.error());
  for (const auto& [plugin, entries] : *shares) {
    std::vector<Item> items;
    for (const Entry* entry : entries) {
      if (auto fit = check_name(entry->item); !fit) return fit;
      items.push_back(entry->item);
    }
    auto done = plugin.empty() ? fetch_built_in(items, request.patience)
                               : run_plugin({plugin, request.environment, false}, items);
    if (!done) return done;
  }
  return {};
}

Result<> send_all(const Request& request) {
  return share_out(request).and_then([&](const Shares& shares) { return Sender(request).send(shares); });
}

}  // namespace kettle::url
