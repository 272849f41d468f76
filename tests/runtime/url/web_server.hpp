#pragma once

#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>

#include "tests/support/temporary_folder.hpp"

namespace kettle::testing {

/// Runs server.py, which lists the paths that it answers, for as long as this lives.
class WebServer {
 public:
  WebServer() {
    const std::string line =
        "exec python3 '" KETTLE_SOURCE_DIR "/tests/runtime/url/server.py' '" + folder.path().native() + "'";
    process_.reset(::popen(line.c_str(), "re"));
    if (!process_ || std::fscanf(process_.get(), "%d %d %d", &http_, &https_, &refusing_) != 3) {
      throw std::runtime_error("the web server did not start");
    }
  }

  [[nodiscard]] std::string http(const std::string& path, const std::string& user = "") const {
    return "http://" + user + address(http_) + path;
  }
  [[nodiscard]] std::string https(const std::string& path) const {
    return "https://" + address(https_) + path;
  }
  [[nodiscard]] std::string refusing(const std::string& path) const {
    return "http://" + address(refusing_) + path;
  }
  [[nodiscard]] std::string requests() const { return folder.read("requests"); }

  TemporaryFolder folder;

 private:
  struct Stop {
    void operator()(FILE* process) const { ::pclose(process); }
  };

  static std::string address(int port) { return "127.0.0.1:" + std::to_string(port); }

  std::unique_ptr<FILE, Stop> process_;
  int http_ = 0;
  int https_ = 0;
  int refusing_ = 0;
};

/// A plug-in for which `store://PATH` is that path. It runs `body` for each file.
inline std::string plugin_script(const std::string& body = "move && vouch") {
  return R"sh(#!/bin/sh
[ "$1 $3" = "-infile -outfile" ] && [ ! -e "$4" ] || exit 64
out=$4 upload=$5
move() {
  if [ "$upload" = -upload ]; then mkdir -p "$(dirname "$path")" && cp "$file" "$path"; else cp "$path" "$file"; fi
}
say() { printf '%s' "$1" >>"$out"; }
vouch() { say "[ TransferSuccess = true; TransferUrl = \"$url\"; TransferFileName = \"$file\" ]"; }
while read -r ad; do
  file=${ad#*LocalFileName = \"} url=${ad#*Url = \"}
  file=${file%%\"*} url=${url%%\"*}
  path=${url#*://}
  path=${path%%\?*}
  )sh" + body +
         "\ndone <\"$2\"\n";
}

}  // namespace kettle::testing
