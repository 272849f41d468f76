#include "runtime/files/partial_outputs.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <sstream>

#include "runtime/files/arriving_file.hpp"
#include "runtime/files/io.hpp"

namespace kettle {
namespace {

/// A file takes about a hundred bytes. Those that do not fit are not resumed.
constexpr std::size_t max_note_bytes = std::size_t{4} << 20U;

// A note has the owner's uid and groups, the owner's name, and then each file's name and hidden path. Each of
// these ends in a null.
struct Note {
  Account owner;
  PartialOutputs::Files files;
};

std::string heading_for(const Account& owner) {
  std::string ids = std::to_string(owner.uid) + ' ' + std::to_string(owner.gid);
  for (const std::uint32_t group : owner.groups) ids += ' ' + std::to_string(group);
  return ids + '\0' + owner.name + '\0';
}

Note read_note(const std::string& path) {
  std::istringstream text(read_file(path, max_note_bytes).value_or(""));
  Note note;
  text >> note.owner.uid >> note.owner.gid;
  for (std::uint32_t group = 0; text.get() == ' ' && text >> group;) note.owner.groups.push_back(group);
  std::getline(text, note.owner.name, '\0');
  for (std::string name, hidden; std::getline(text, name, '\0') && std::getline(text, hidden, '\0');) {
    // A power cut may have torn it.
    if (std::filesystem::path(hidden).filename().native().starts_with(ArrivingFile::hidden_prefix)) {
      note.files.emplace(name, hidden);
    }
  }
  return note;
}

void remove_all(const std::string& note, const Account& owner, const PartialOutputs::Files& partials) {
  if (!partials.empty()) {
    const auto files = UserFiles::of(owner);
    if (!files) return;
    for (const auto& [name, hidden] : partials) ::unlink(hidden.c_str());
  }
  ::unlink(note.c_str());
}

}  // namespace

bool PartialOutputs::add(const std::string& name, const std::filesystem::path& hidden) {
  if (note_.empty()) return false;
  const Descriptor note{::open(note_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR)};
  const off_t size = note ? ::lseek(note.get(), 0, SEEK_END) : -1;
  if (size < 0) return false;
  const std::string entry = (size == 0 ? heading_for(owner_) : "") + name + '\0' + hidden.native() + '\0';
  if (static_cast<std::size_t>(size) + entry.size() > max_note_bytes) return false;
  files_.emplace(name, hidden);
  if (write_all(note.get(), entry, note_)) return true;
  // Nothing may follow half an entry.
  if (::ftruncate(note.get(), size) != 0) ::unlink(note_.c_str());
  return false;
}

std::string PartialOutputs::find(const std::string& name) {
  if (!note_.empty() && !std::exchange(has_read_, true)) files_.merge(read_note(note_).files);
  const auto [first, end] = files_.equal_range(name);
  return first == end ? "" : std::prev(end)->second.filename();
}

void PartialOutputs::drop() {
  if (!files_.empty()) remove_all(note_, owner_, std::exchange(files_, {}));
}

void drop_partial_outputs(const std::string& note) {
  const Note found = read_note(note);
  remove_all(note, found.owner, found.files);
}

}  // namespace kettle
