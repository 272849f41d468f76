#pragma once

// What a slot asks of `kettle-url`, and how it answers. They come from one build.
//
//   kettle-url fetch|send STALL_SECONDS FIRST_PAUSE_MILLISECONDS
//
// It runs in the sandbox. URLs may hold secrets and anyone can read a process's arguments, so the files and
// plug-ins are in its environment, a variable for each.

#include <string_view>

namespace kettle {

/// Followed by `NUMBER=FLAGS LENGTH NAMEURL`, where the length is the name's.
constexpr std::string_view url_file_prefix = "_KETTLE_URL_";
constexpr char url_flag_optional = 'o';

/// Followed by `SCHEME=PROGRAM`.
constexpr std::string_view url_plugin_prefix = "_KETTLE_PLUGIN_";

/// Its standard error, which it removes if all went well. After a failure the last line is
/// `SUBCODE REASON`, and it exits with `url_failure_reported`.
constexpr const char* url_report_name = ".kettle-url.report";
constexpr int url_failure_reported = 1;
/// The report could not be written.
constexpr int url_failure_unreported = 2;

}  // namespace kettle
