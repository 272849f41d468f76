#include "tests/pool/hosts.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <iostream>

#include "runtime/files/descriptor.hpp"
#include "runtime/files/io.hpp"

namespace kettle::testing {
namespace {

namespace fs = std::filesystem;

constexpr const char* prepare_network = R"(
  set -e
  mkdir -m 777 /run/common /run/tmp
  ip link add switch type bridge
  ip link set switch up
  ip link add trial type veth peer name trial2
  ip link delete trial
  nft 'add table ip trial; add chain ip trial trial; add rule ip trial trial ip protocol tcp reject with tcp reset'
  nft delete table ip trial)";

Outcome run_here(const std::string& line, const Home& home) { return Command(line, "/", home).wait(); }

std::string output_of(const Outcome& outcome, const std::string& line) {
  if (outcome.status != 0)
    throw std::runtime_error(fmt::format("`{}` failed: {}{}", line, outcome.out, outcome.err));
  return outcome.out;
}

/// Only the child returns. The parent reaps whatever comes to it, and ends as that child does.
void go_on_in_child() {
  const pid_t child = ::fork();
  if (child == 0) return;
  int status = 0;
  for (pid_t ended = 0; ended != child;) {
    ended = ::wait(&status);
    if (ended < 0 && errno != EINTR) break;
  }
  ::_exit(child > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

std::string single_quoted(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

}  // namespace

std::optional<std::string> isolate_program() {
  const Descriptor original(static_cast<int>(::syscall(SYS_pidfd_open, ::getpid(), 0)));
  if (::unshare(CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET) != 0)
    return system_error("unshare", errno).message;
  go_on_in_child();
  // This is the first process of the namespace, whose death is that of all the others.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (pollfd has_died{original.get(), POLLIN, 0}; ::poll(&has_died, 1, 0) > 0) ::_exit(1);
  go_on_in_child();

  if (::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      ::mount("proc", "/proc", "proc", 0, nullptr) != 0 ||
      ::mount("tmpfs", "/run", "tmpfs", 0, "mode=755") != 0) {
    return system_error("mount", errno).message;
  }
  const char* path = std::getenv("PATH");
  ::setenv("PATH", fmt::format("{}:/usr/sbin:/sbin", path != nullptr ? path : "/usr/bin").c_str(), 1);
  ::setenv("TMPDIR", "/run/tmp", 1);
  if (std::system(prepare_network) != 0)
    return "iproute2 or nftables is missing, or the kernel does not support it";
  return std::nullopt;
}

Host::Host(std::string name, int number)
    : name_(std::move(name)),
      address_(fmt::format("10.0.0.{}", number)),
      folder_("/run/hosts/" + name_),
      home_(folder_ / "home"),
      holder_(
          fmt::format(
              "exec unshare --net --mount --uts sh -ec 'mkdir -p {0}; mount -t tmpfs -o mode=755 tmpfs {0};"
              "echo {1} >/proc/sys/kernel/hostname; echo ready; exec sleep infinity'",
              folder_.native(), name_),
          "/", home_) {
  if (!eventually([&] { return !holder_.out().empty() || !holder_.err().empty(); }) || holder_.out().empty())
    throw std::runtime_error("no namespaces for " + name_ + ": " + holder_.err());
  const std::string plug_in =
      fmt::format("ip link add {0} type veth peer name eth0 netns {1} && ip link set {0} master switch up",
                  name_, holder_.pid());
  output_of(run_here(plug_in, home_), plug_in);
  must("ip link set lo up && ip address add " + address_ + "/24 dev eth0 && ip link set eth0 up");
}

Host::~Host() {
  if (!::testing::Test::HasFailure() && std::uncaught_exceptions() == 0) return;
  const std::vector<std::string> lines = lines_of(read("home/kettle.log"));
  std::cerr << "==> " << name_ << " <==\n";
  for (std::size_t index = lines.size() - std::min<std::size_t>(lines.size(), 40); index < lines.size();
       ++index)
    std::cerr << lines[index] << '\n';
}

Outcome Host::run(const std::string& line) const {
  return run_here(fmt::format("exec nsenter --target {} --net --mount --uts sh -c {}", holder_.pid(),
                              single_quoted("cd " + folder_.native() + " || exit\n" + line)),
                  home_);
}

std::string Host::must(const std::string& line) const { return output_of(run(line), name_ + ": " + line); }

fs::path Host::from_outside(const std::string& file) const {
  return fmt::format("/proc/{}/root{}/{}", holder_.pid(), folder_.native(), file);
}

void Host::write(const std::string& file, const std::string& text) const {
  if (!(std::ofstream(from_outside(file)) << text << std::flush))
    throw std::runtime_error("cannot write " + file);
}

std::string Host::read(const std::string& file) const {
  return read_file(from_outside(file), 64 << 20).value_or("");
}

pid_t Host::node_pid() const { return std::stoi(read("home/kettle.pid")); }

void Host::signal_node(int number) const {
  if (::kill(node_pid(), number) != 0) throw std::runtime_error("the node on " + name_ + " has died");
}

void Host::kill_node() const {
  signal_node(SIGKILL);
  if (!eventually([&] { return !is_up(); })) throw std::runtime_error("the node did not die");
}

void Host::cut_off(Cut manner) const {
  must(fmt::format(R"(nft -f - <<END
    table ip partition {{
      chain in {{ type filter hook input priority 0; iifname eth0 {0}; }}
      chain out {{ type filter hook output priority 0; oifname eth0 {0}; }}
    }}
END)",
                   manner == Cut::loudly ? "tcp flags & rst == 0 reject with tcp reset" : "drop"));
}

}  // namespace kettle::testing
