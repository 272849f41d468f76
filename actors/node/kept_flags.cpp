#include "actors/node/kept_flags.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "config/kept_options.hpp"
#include "config/submit/words.hpp"
#include "messages/codec.hpp"
#include "runtime/files/descriptor.hpp"
#include "runtime/files/io.hpp"

namespace kettle {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_file_bytes = 64 << 10;
constexpr std::string_view how_to_forget = "`--forget-options` starts without";

fs::path file_in(const Home& home) { return home.folder() / kept_flags_file; }

std::string written_in(const NodeConfig& config, const std::string& setting) {
  const auto found = config.written.find(setting);
  return found == config.written.end() ? "" : found->second.value;
}

Result<KeptFlags> read_kept(const NodeFlags& given, const Home& home) {
  std::error_code ignored;
  // A home that joins a pool for the first time becomes another kind of node.
  if (given.forget || (given.join && !fs::exists(home.joined(), ignored)) ||
      !fs::exists(file_in(home), ignored))
    return KeptFlags{};
  auto kept = read_file(file_in(home), max_file_bytes).and_then([](const std::string& bytes) {
    return codec::unpack<KeptFlags>(bytes);
  });
  if (kept) return kept;
  return fail(kept.error().code,
              fmt::format("cannot read the options of the last start from {} ({}); {} them",
                          file_in(home).native(), kept.error().message, how_to_forget));
}

Result<> recall_overrides(const KeptFlags& kept, Startup& startup) {
  const std::vector<Override> given = overrides_in(startup.flags);
  for (const KeptOverride& flag : kept.overrides) {
    if (std::ranges::count(given, flag.name, &Override::name) > 0) continue;
    const std::string in_file = written_in(startup.config, flag.setting);
    const bool gives_way = !in_file.empty() && in_file != flag.in_file;
    submit::append_piece(gives_way ? startup.dropped : startup.recalled, " ", flag.name + ' ' + flag.value);
    if (gives_way) continue;
    if (auto read = read_flag(flag.name, flag.value, startup.flags); !read) return read;
  }
  apply_overrides(startup.flags, startup.config);
  return {};
}

/// A crash leaves the old file or the new.
Result<> replace_file(const fs::path& path, std::string_view bytes) {
  const std::string draft = path.native() + ".new";
  const Descriptor file{::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644)};
  if (!file) return fail(system_error(draft, errno));
  if (auto written = write_all(file.get(), bytes, draft); !written) return written;
  if (::fsync(file.get()) != 0 || std::rename(draft.c_str(), path.c_str()) != 0)
    return fail(system_error(path.native(), errno));
  return {};
}

}  // namespace

Result<Startup> prepare_startup(NodeFlags given, const Home& home) {
  const auto kept = read_kept(given, home);
  if (!kept) return fail(kept.error());
  Startup startup{std::move(given)};
  std::optional<fs::path>& path = startup.flags.config;
  if (!path && kept->config) {
    path = *kept->config;
    startup.recalled = "--config " + *kept->config;
  }
  auto config = load_config(startup.flags, home);
  if (!config && config.error().system_code != 0 && !startup.recalled.empty()) {
    return fail(config.error().code, fmt::format("{}. It was the --config of the last start, which {}",
                                                 config.error().message, how_to_forget));
  }
  if (!config) return fail(config.error());
  startup.config = std::move(*config);
  std::error_code ignored;
  if (path) path = fs::absolute(*path, ignored);
  return recall_overrides(*kept, startup).map([&] { return std::move(startup); });
}

Result<> keep_flags(const Startup& startup, const Home& home, Roles roles) {
  const NodeFlags& flags = startup.flags;
  KeptFlags kept;
  if (flags.config && !is_stream(*flags.config)) kept.config = flags.config->native();
  // With no cores and no port, a manager can run nothing: that is a pause, and not what the node is.
  const bool is_paused = flags.cpus == 0 && has_any(roles, Roles::manager) && !startup.config.listen;
  for (const Override& flag : overrides_in(flags)) {
    if (!is_paused || flag.name != "--cpus")
      kept.overrides.push_back(
          {flag.name, flag.value, flag.setting, written_in(startup.config, flag.setting)});
  }
  const fs::path file = file_in(home);
  if (!kept.config && kept.overrides.empty()) {
    ::unlink(file.c_str());
    return {};
  }
  const std::string bytes = codec::pack(kept);
  return read_file(file, max_file_bytes) == bytes ? Result<>{} : replace_file(file, bytes);
}

}  // namespace kettle
