#include "cli/submit/local_host.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <glob.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <filesystem>

#include "runtime/files/descriptor.hpp"
#include "runtime/files/io.hpp"
#include "runtime/platform/detached.hpp"

namespace kettle::cli {
namespace {

namespace fs = std::filesystem;

std::uint64_t whole_kib(std::uint64_t bytes) { return (bytes + 1023) / 1024; }

Result<struct stat> status_of(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return fail(system_error(path, errno));
  return status;
}

/// An estimate: what cannot be read counts as nothing.
std::uint64_t folder_kib(const std::string& path) {
  std::uint64_t total = 0;
  std::error_code failure;
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied, failure),
       end;
       !failure && entry != end; entry.increment(failure)) {
    std::error_code no_size;
    const std::uintmax_t bytes = entry->file_size(no_size);
    if (!no_size) total += whole_kib(bytes);
  }
  return total;
}

Result<pid_t> spawn(std::vector<std::string> command, int output) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  pid_t child = 0;
  const int failure = ::posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return fail(system_error("cannot run " + command[0], failure));
  return child;
}

}  // namespace

std::vector<std::string> LocalHost::environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    // `getenv = true` must not hand a secret of Kettle's own to a job.
    if (!std::string_view(*entry).starts_with("KETTLE_INVITATION=")) entries.emplace_back(*entry);
  }
  return entries;
}

Result<std::string> LocalHost::read(const std::string& path, std::size_t max_bytes) {
  return path == "-" ? read_all(STDIN_FILENO, max_bytes, "standard input") : read_file(path, max_bytes);
}

Result<std::string> LocalHost::peek(const std::string& path, std::size_t bytes) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  std::string start(bytes, '\0');
  const ssize_t count = file ? ::pread(file.get(), start.data(), bytes, 0) : -1;
  if (count < 0) return fail(system_error(path, errno));
  start.resize(static_cast<std::size_t>(count));
  return start;
}

Result<submit::FileKind> LocalHost::kind_of(const std::string& path) {
  return status_of(path).map([](const struct stat& status) {
    return S_ISDIR(status.st_mode) ? submit::FileKind::folder : submit::FileKind::file;
  });
}

Result<> LocalHost::check_writable(const std::string& path) {
  if (kind_of(path) == submit::FileKind::folder) return fail(system_error(path, EISDIR));
  std::filesystem::path nearest = path;
  while (::access(nearest.c_str(), W_OK) != 0) {
    if (errno != ENOENT || !nearest.has_relative_path()) return fail(system_error(nearest.native(), errno));
    nearest = nearest.parent_path();
  }
  return {};
}

Result<std::uint64_t> LocalHost::size_kib(const std::string& path) {
  return status_of(path).map([&path](const struct stat& status) {
    return S_ISDIR(status.st_mode) ? folder_kib(path) : whole_kib(static_cast<std::uint64_t>(status.st_size));
  });
}

std::vector<std::string> LocalHost::glob(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread
  if (::glob(pattern.c_str(), GLOB_MARK, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return paths;
}

Result<std::string> LocalHost::run(const std::vector<std::string>& command, std::size_t max_bytes) {
  auto pipe = platform::make_pipe();
  if (!pipe) return fail(pipe.error());
  const auto child = spawn(command, Descriptor(std::move(pipe->writer)).get());
  if (!child) return fail(child.error());
  auto output = read_all(pipe->reader.get(), max_bytes, "the output of " + command[0]);
  if (!output) ::kill(*child, SIGKILL);
  int status = 0;
  while (::waitpid(*child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!output || status == 0) return output;
  return fail(ErrorCode::invalid_input,
              WIFEXITED(status)
                  ? fmt::format("{} failed with exit status {}", command[0], WEXITSTATUS(status))
                  : fmt::format("{} was ended by signal {}", command[0], WTERMSIG(status)));
}

}  // namespace kettle::cli
