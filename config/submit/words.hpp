#pragma once

// The small pieces of syntax that submit files and job attributes share.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "messages/error.hpp"
#include "messages/quoted_words.hpp"
#include "messages/text.hpp"
#include "messages/typed_text.hpp"

namespace kettle::submit {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_name_character(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.'; }
bool is_name(std::string_view text);
/// A name as a shell or an ad has them: with no dot, and no digit first.
bool is_identifier(std::string_view text);

bool starts_ignoring_case(std::string_view text, std::string_view prefix);
/// Whether `word` is among the blank-separated `choices`, in any case.
bool is_one_of(std::string_view word, std::string_view choices);
/// Users' text for a message: in quotes, printable, and cut short if it is long.
std::string quote(std::string_view text);
/// Without the double quotes around it, if it has them.
std::string_view unquoted(std::string_view text);

/// The trimmed pieces between any of `separators`, but for empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
/// Adds `piece`, after `separator` unless `list` is empty.
void append_piece(std::string& list, std::string_view separator, std::string_view piece);

/// Splits at blanks. Single quotes group, and within them two stand for one.
Result<std::vector<std::string>> split_quoted(std::string_view text);

/// `path` as seen from the absolute `folder`.
std::string absolute_path(std::string_view folder, std::string_view path);
std::string_view base_name(std::string_view path);
/// "http" of "http://host/x". Empty if the text is no URL.
std::string_view url_scheme(std::string_view text);

struct HashIgnoringCase {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char c : text) hash = (hash ^ (static_cast<unsigned char>(c) | 0x20U)) * 0x100000001b3;
    return hash;
  }
};

struct EqualIgnoringCase {
  using is_transparent = void;
  bool operator()(std::string_view left, std::string_view right) const {
    return left == right || equal_ignoring_case(left, right);
  }
};

template <class Value>
using MapIgnoringCase = std::unordered_map<std::string, Value, HashIgnoringCase, EqualIgnoringCase>;

}  // namespace kettle::submit
