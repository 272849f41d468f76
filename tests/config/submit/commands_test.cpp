#include "config/submit/commands.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "config/submit/words.hpp"
#include "runtime/files/io.hpp"

namespace kettle::submit {
namespace {

std::string_view name_of(ValueType type) {
  switch (type) {
    case ValueType::text:
    case ValueType::label: return "text";
    case ValueType::path:
    case ValueType::stream: return "path";
    case ValueType::list: return "list";
    case ValueType::words: return "words";
    case ValueType::boolean: return "boolean";
    case ValueType::integer: return "integer";
    case ValueType::size: return "size";
    case ValueType::signal: return "signal";
    case ValueType::choice: return "choice";
    case ValueType::expression: return "expression";
  }
  return "";
}

std::string code(std::string_view text) { return text.empty() ? "" : "`" + std::string(text) + "`"; }

std::string note_for(Support support) {
  if (support.level == Support::Level::honoured) return "";
  const bool refused = support.level == Support::Level::refused;
  const std::string level = refused ? " **Refused" : " **Ignored";
  if (support.unless.empty() || (refused && support.unless == "false")) return level + ".**";
  return level + "** unless " + code(split(support.unless, " ").front()) + ".";
}

std::string row_for(const Command& command) {
  std::string names = code(command.name);
  for (const std::string_view alias : split(command.aliases, " ")) append_piece(names, ", ", code(alias));
  return "| " + names + " | " + std::string(name_of(command.type)) + " | " + code(command.attribute) +
         (command.attribute_is_alias ? "" : " †") + " | " + std::string(command.help) +
         note_for(command.support) + " |\n";
}

std::string reference_tables() {
  std::string text;
  for (const CommandGroup& group : command_groups()) {
    text += "\n### " + std::string(group.title) +
            "\n\n| Command | Type | Attribute | Meaning |\n| --- | --- | --- | --- |\n";
    for (const Command& command : group.commands) text += row_for(command);
  }
  return text;
}

TEST(Commands, NoSpellingBelongsToTwo) {
  for (const CommandGroup& group : command_groups()) {
    for (const Command& command : group.commands) {
      for (const std::string_view spelling : spellings_of(command))
        EXPECT_EQ(find_command(spelling), &command) << spelling;
      EXPECT_TRUE(command.has_rule || !command.attribute.empty()) << command.name;
    }
  }
}

TEST(Commands, TheReferencePageIsCurrent) {
  const std::string path = KETTLE_SOURCE_DIR "/docs/submit-files.md";
  const std::string mark = "<!-- The rest is generated from config/submit/command_table.cpp. -->\n";
  const std::string page = read_file(path, 1 << 20).value();
  ASSERT_THAT(page, ::testing::HasSubstr(mark));
  const std::string current = page.substr(0, page.find(mark)) + mark + reference_tables();
  if (std::getenv("KETTLE_UPDATE_DOCS") != nullptr) {  // NOLINT(concurrency-mt-unsafe): there is one thread
    std::ofstream(path) << current;
    return;
  }
  EXPECT_TRUE(page == current)
      << "To regenerate docs/submit-files.md, run:\n  KETTLE_UPDATE_DOCS=1 " KETTLE_BUILD_DIR
         "/tests/config/submit/submit_test";
}

}  // namespace
}  // namespace kettle::submit
