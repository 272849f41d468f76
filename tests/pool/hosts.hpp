#pragma once

// Hosts that are namespaces, on a network that only the test has.

#include "tests/pool/fixture.hpp"

namespace kettle::testing {

/// Every host sees this folder, and any account may write in it.
inline const std::filesystem::path common_folder = "/run/common";

/// Moves the program to process, mount and network namespaces of its own, with temporary files in memory and
/// a bridge for the hosts. However it ends, the kernel takes all that away. Call it first in `main`; it
/// returns in a child, and gives the reason if the namespaces cannot be had.
[[nodiscard]] std::optional<std::string> isolate_program();

/// An address on the bridge, a host name, and a folder that no other host can see. A failed test shows the
/// end of its node's log.
class Host {
 public:
  enum class Cut : std::uint8_t {
    /// Connections are reset, so both ends know at once.
    loudly,
    /// Packets vanish.
    silently,
  };

  /// `number` is from 1 to 254.
  Host(std::string name, int number);
  ~Host();
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& address() const { return address_; }
  /// As the host knows it.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// These run a line of `sh` in that folder. `must` gives standard output, and throws unless the line
  /// succeeds.
  [[nodiscard]] Outcome run(const std::string& line) const;
  std::string must(const std::string& line) const;
  void write(const std::string& file, const std::string& text) const;
  /// Empty if there is no such file.
  [[nodiscard]] std::string read(const std::string& file) const;

  /// Starts its node from `node.toml`.
  void up() const { must("kettle up --config node.toml"); }
  [[nodiscard]] bool is_up() const { return is_alive(node_pid()); }
  void signal_node(int number) const;
  /// `kill -9`. Returns once the node has died.
  void kill_node() const;

  void cut_off(Cut manner) const;
  void reconnect() const { must("nft delete table ip partition"); }

 private:
  [[nodiscard]] std::filesystem::path from_outside(const std::string& file) const;
  [[nodiscard]] pid_t node_pid() const;

  std::string name_;
  std::string address_;
  std::filesystem::path folder_;
  Home home_;
  /// It only keeps the namespaces alive.
  Command holder_;
};

}  // namespace kettle::testing
