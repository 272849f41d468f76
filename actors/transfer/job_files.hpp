#pragma once

// Which of a job's files go where. Both ends of a transfer work it out from the job's ad.

#include <filesystem>
#include <string>
#include <vector>

#include "runtime/files/protocol.hpp"

namespace kettle {

/// Whether a job runs in a sandbox, with its files transferred, as against in its own folder.
bool transfers_files(const classad::Ad& job, const classad::Ad& slot);

/// The paths that a job's process is started with.
struct ProcessPaths {
  std::filesystem::path folder;
  std::filesystem::path program;
  std::filesystem::path input;
  std::filesystem::path output;
  std::filesystem::path error;
};

class JobFiles {
 public:
  explicit JobFiles(const classad::Ad& job);

  [[nodiscard]] ProcessPaths in_place() const;
  [[nodiscard]] ProcessPaths in_sandbox(const std::filesystem::path& sandbox) const;

  /// On the submit host.
  [[nodiscard]] ReadPlan inputs(const Account& owner) const;
  [[nodiscard]] Result<WritePlan> output_destination(const Account& owner) const;
  /// On the worker. `inputs` are the stamps of the files that the job started with.
  [[nodiscard]] ReadPlan outputs(const Account& account, const std::filesystem::path& sandbox,
                                 std::vector<FileStamp> inputs) const;

 private:
  struct NamedFile {
    std::filesystem::path path;
    bool transferred = false;
  };

  [[nodiscard]] NamedFile named_file(classad::Name path, classad::Name transferred) const;
  /// What an entry of a transfer list is called at the other end.
  [[nodiscard]] std::string name_of(const std::filesystem::path& listed) const;
  [[nodiscard]] bool error_goes_with_output() const;

  const classad::Ad& job_;
  std::filesystem::path folder_;
  NamedFile program_;
  NamedFile input_;
  NamedFile output_;
  NamedFile error_;
  bool preserve_paths_;
};

}  // namespace kettle
