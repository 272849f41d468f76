#pragma once

#include <string>
#include <vector>

#include "config/submit/reading/host.hpp"

namespace kettle::cli {

/// This process's files and environment, with its own rights.
class LocalHost final : public submit::Host {
 public:
  /// `directory` must be the current one.
  explicit LocalHost(std::string directory) : directory_(std::move(directory)) {}

  std::string directory() override { return directory_; }
  std::vector<std::string> environment() override;
  Result<std::string> read(const std::string& path, std::size_t max_bytes) override;
  Result<std::string> peek(const std::string& path, std::size_t bytes) override;
  Result<submit::FileKind> kind_of(const std::string& path) override;
  Result<> check_writable(const std::string& path) override;
  Result<std::uint64_t> size_kib(const std::string& path) override;
  std::vector<std::string> glob(const std::string& pattern) override;
  Result<std::string> run(const std::vector<std::string>& command, std::size_t max_bytes) override;

 private:
  std::string directory_;
};

}  // namespace kettle::cli
