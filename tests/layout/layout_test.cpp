#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "tests/support/temporary_folder.hpp"

namespace kettle {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// Each may include only itself and those before it.
constexpr std::array<std::string_view, 5> layers{"messages", "config", "runtime", "actors", "cli"};

struct Include {
  std::string path;
  bool quoted = false;
};

/// By each file's path from the root.
using Tree = std::map<std::string, std::vector<Include>>;

std::vector<Include> includes_of(const fs::path& file) {
  std::vector<Include> includes;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    std::erase(line, ' ');
    if (!line.starts_with("#include")) continue;
    const std::size_t open = line.find_first_of("<\"");
    const std::size_t close = line.find_first_of(">\"", open + 1);
    includes.push_back({line.substr(open + 1, close - open - 1), line.at(open) == '"'});
  }
  return includes;
}

Tree read_tree(const fs::path& root) {
  Tree tree;
  for (const std::string_view layer : layers) {
    std::error_code missing;
    for (const auto& entry : fs::recursive_directory_iterator(root / layer, missing)) {
      const fs::path& file = entry.path();
      if (file.extension() == ".cpp" || file.extension() == ".hpp") {
        tree[file.lexically_relative(root)] = includes_of(file);
      }
    }
  }
  return tree;
}

std::size_t layer_of(const std::string& path) {
  const std::string top = *fs::path(path).lexically_normal().begin();
  return static_cast<std::size_t>(std::find(layers.begin(), layers.end(), top) - layers.begin());
}

/// A quoted include must begin at the root, so that its layer shows.
std::vector<std::string> includes_from_below(const Tree& tree) {
  std::vector<std::string> faults;
  for (const auto& [file, includes] : tree) {
    for (const Include& include : includes) {
      const bool is_ours = include.quoted || tree.contains(include.path);
      if (is_ours && layer_of(include.path) > layer_of(file)) faults.push_back(file + ": " + include.path);
    }
  }
  return faults;
}

bool reaches_caf(const Tree& tree, const std::string& file, std::set<std::string>& seen) {
  if (file.starts_with("caf/")) return true;
  const auto found = tree.find(file);
  if (found == tree.end() || !seen.insert(file).second) return false;
  return std::ranges::any_of(found->second,
                             [&](const Include& next) { return reaches_caf(tree, next.path, seen); });
}

bool may_use_caf(const std::string& file) {
  if (!file.starts_with("runtime/") && !file.starts_with("actors/")) return false;
  if (file.ends_with(".hpp")) return file.starts_with("runtime/actor/");
  return file.starts_with("actors/node/") || file.find("shell", file.rfind('/')) != std::string::npos;
}

std::vector<std::string> misplaced_users_of_caf(const Tree& tree) {
  std::vector<std::string> files;
  for (const auto& [file, includes] : tree) {
    std::set<std::string> seen;
    if (!may_use_caf(file) && reaches_caf(tree, file, seen)) files.push_back(file);
  }
  return files;
}

TEST(Layout, EachFolderIncludesOnlyFromThoseAboveIt) {
  const Tree tree = read_tree(KETTLE_SOURCE_DIR);
  ASSERT_TRUE(tree.contains("cli/main.cpp"));
  EXPECT_THAT(includes_from_below(tree), IsEmpty());
}

TEST(Layout, OnlyShellsAndTheNodeUseCaf) {
  EXPECT_THAT(misplaced_users_of_caf(read_tree(KETTLE_SOURCE_DIR)), IsEmpty());
}

TEST(Layout, TheChecksFindWhatBreaksTheRules) {
  const testing::TemporaryFolder root;
  root.write("messages/up.hpp",
             "#include \"config/fine.hpp\"\n#include \"../cli/x.hpp\"\n#include <string>\n");
  root.write("config/fine.hpp", "#include \"messages/up.hpp\"\n");
  root.write("config/shell.cpp", "#include <caf/all.hpp>\n");
  root.write("runtime/actor/typed.hpp", "#  include <caf/all.hpp>\n");
  root.write("actors/job/job_shell.cpp", "#include \"runtime/actor/typed.hpp\"\n");
  root.write("actors/job/job.cpp", "#include \"runtime/actor/typed.hpp\"\n#include \"tests/a.hpp\"\n");
  root.write("actors/node/main.cpp", "#include <caf/all.hpp>\n");
  const Tree tree = read_tree(root.path());
  EXPECT_THAT(includes_from_below(tree),
              ElementsAre("actors/job/job.cpp: tests/a.hpp", "messages/up.hpp: config/fine.hpp",
                          "messages/up.hpp: ../cli/x.hpp"));
  EXPECT_THAT(misplaced_users_of_caf(tree), ElementsAre("actors/job/job.cpp", "config/shell.cpp"));
}

}  // namespace
}  // namespace kettle
