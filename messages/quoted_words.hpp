#pragma once

// HTCondor's newer syntax for arguments and environments: blanks separate words, single quotes keep blanks
// in one, and within them two single quotes stand for one.

#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <vector>

namespace kettle {

/// It fails with the position of a quote that is not closed.
tl::expected<std::vector<std::string>, std::size_t> split_quoted_words(std::string_view text);

/// Like HTCondor, it quotes only the runs of characters that need it.
void append_quoted_word(std::string& words, std::string_view word);

}  // namespace kettle
