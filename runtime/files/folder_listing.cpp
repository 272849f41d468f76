#include "runtime/files/folder_listing.hpp"

#include <cerrno>

namespace kettle {

Result<FolderListing> FolderListing::of(Descriptor folder, std::string path) {
  FolderListing listing;
  listing.stream_.reset(::fdopendir(folder.get()));
  if (!listing.stream_) return fail(system_error(path, errno));
  folder.release();
  listing.path_ = std::move(path);
  return listing;
}

Result<const dirent*> FolderListing::next() {
  for (;;) {
    errno = 0;
    const dirent* entry =
        ::readdir(stream_.get());  // NOLINT(concurrency-mt-unsafe): the stream is not shared
    if (entry == nullptr && errno != 0) return fail(system_error(path_, errno));
    if (entry == nullptr) return entry;
    if (const std::string_view name = entry->d_name; name != "." && name != "..") return entry;
  }
}

std::string FolderListing::path_of(std::string_view name) const {
  return std::string(path_).append(path_.ends_with('/') ? "" : "/").append(name);
}

}  // namespace kettle
