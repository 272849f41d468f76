#pragma once

#include <fnmatch.h>

#include <cerrno>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "config/submit/reading/reader.hpp"

namespace kettle::testing {

/// Files that exist only in memory, under /work. It runs no program: a command prints its arguments, a line
/// each.
class MemoryHost final : public submit::Host {
 public:
  std::map<std::string, std::string> files = {{"job.sh", "#!/bin/sh\n"}};
  std::vector<std::string> variables = {"HOME=/home/ada", "SITE=north", "SECRET=s3"};

  std::string directory() override { return "/work"; }
  std::vector<std::string> environment() override { return variables; }

  Result<std::string> read(const std::string& path, std::size_t /*max_bytes*/) override {
    const auto found = files.find(relative(path));
    if (found == files.end()) return fail(system_error(path, ENOENT));
    return found->second;
  }

  Result<std::string> peek(const std::string& path, std::size_t bytes) override {
    return read(path, bytes).map([bytes](const std::string& text) { return text.substr(0, bytes); });
  }

  Result<> check_writable(const std::string& /*path*/) override { return {}; }

  Result<submit::FileKind> kind_of(const std::string& path) override {
    if (files.contains(relative(path))) return submit::FileKind::file;
    if (path == "/work" || names().contains(relative(path) + "/")) return submit::FileKind::folder;
    return fail(system_error(path, ENOENT));
  }

  Result<std::uint64_t> size_kib(const std::string& path) override {
    return kind_of(path).map(
        [&](auto /*kind*/) { return (read(path, 0).value_or("").size() + 1023) / 1024; });
  }

  std::vector<std::string> glob(const std::string& pattern) override {
    std::vector<std::string> matches;
    for (const std::string& name : names()) {
      if (::fnmatch(pattern.c_str(), relative(name).c_str(), FNM_PATHNAME) == 0) matches.push_back(name);
    }
    return matches;
  }

  Result<std::string> run(const std::vector<std::string>& command, std::size_t /*max_bytes*/) override {
    std::string output;
    for (std::size_t index = 1; index < command.size(); ++index) output += command[index] + "\n";
    return output;
  }

 private:
  static std::string relative(std::string path) {
    if (path.starts_with("/work/")) path.erase(0, 6);
    if (path.ends_with('/')) path.pop_back();
    return path;
  }

  /// Of files, and of the folders above them.
  [[nodiscard]] std::set<std::string> names() const {
    std::set<std::string> all;
    for (const auto& file : files) {
      all.insert(file.first);
      for (auto slash = file.first.find('/'); slash != std::string::npos;
           slash = file.first.find('/', slash + 1)) {
        all.insert(file.first.substr(0, slash + 1));
      }
    }
    return all;
  }
};

inline submit::ClusterFacts sample_facts() {
  return {ClusterId{7}, {"ada", 1000, 1000}, {"ash"}, 1'700'000'000, "lab", "X86_64", "LINUX"};
}

}  // namespace kettle::testing
