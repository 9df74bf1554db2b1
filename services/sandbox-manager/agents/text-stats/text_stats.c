// Counts what is in `params.text`. It opens no file, so a call touches no disk. With Debian's clang, lld, wasi-libc
// and libclang-rt-dev-wasm32:
//
//   clang --target=wasm32-wasi -Os -s -o text_stats.wasm text_stats.c

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { END = -1, WORDS_A_MINUTE = 240 };

static int next_byte(void) {
    static unsigned char buffer[4096];
    static ssize_t at, length;
    if (at >= length) {
        at = 0;
        length = read(0, buffer, sizeof buffer);
    }
    return at < length ? buffer[at++] : END;
}

// The input schema allows no other field, and the request has no spaces, so the text comes right after this.
static bool find_text(void) {
    const char *opening = "\"params\":{\"text\":\"", *expected = opening;
    for (int byte; *expected && (byte = next_byte()) != END;) {
        expected = byte == *expected ? expected + 1 : opening + (byte == *opening);
    }
    return !*expected;
}

// The next code point of a JSON string.
static int next_character(void) {
    int code = next_byte();
    if (code == '"') return END;
    if (code >= 0xC0) {
        int more = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : 1;
        for (code &= 0x3F >> more; more; more--) code = code << 6 | (next_byte() & 0x3F);
    } else if (code == '\\') {
        code = next_byte();
        if (code == 'u') {
            code = 0;
            for (int count = 0; count < 4; count++) {
                int digit = next_byte();
                code = code << 4 | (digit <= '9' ? digit - '0' : (digit | 32) - 'a' + 10);
            }
        } else if (code != '"' && code != '\\' && code != '/') {
            code = code == 'n' ? '\n' : code == 'r' ? '\r' : '\t';
        }
    }
    return code;
}

static bool is_space(int code) {
    return code <= ' ' || code == 0xA0 || (code >= 0x2000 && code <= 0x200B) || code == 0x3000 || code == 0xFEFF;
}

// Chinese and Japanese have no spaces, so each of their characters counts as a word.
static bool is_word_alone(int code) {
    return (code >= 0x3040 && code <= 0x30FF) || (code >= 0x3400 && code <= 0x9FFF);
}

static bool is_wide_stop(int code) { return code == 0x3002 || code == 0xFF01 || code == 0xFF1F; }

static bool is_closing(int code) { return code == '"' || code == '\'' || code == ')' || code == 0x2019 || code == 0x201D; }

static char *put(char *out, const char *label, unsigned number) {
    char digits[10];
    int count = 0;
    do digits[count++] = '0' + number % 10;
    while (number /= 10);
    out = stpcpy(out, label);
    while (count) *out++ = digits[--count];
    return out;
}

int main(void) {
    if (!find_text()) return 1;
    unsigned characters = 0, words = 0, lines = 0, sentences = 0;
    bool in_word = false, in_sentence = false, after_stop = false;
    int last = '\n';
    for (int code; (code = next_character()) != END; last = code) {
        characters++;
        lines += last == '\n' || (last == '\r' && code != '\n');
        if (is_space(code) || is_wide_stop(code)) {
            in_sentence &= !after_stop && !is_wide_stop(code);
            in_word = after_stop = false;
        } else if (code == 0x3001 || code == 0xFF0C) {
            in_word = false;
        } else {
            words += !in_word || is_word_alone(code);
            sentences += !in_sentence;
            in_word = !is_word_alone(code);
            in_sentence = true;
            after_stop = code == '.' || code == '!' || code == '?' || (after_stop && is_closing(code));
        }
    }
    char line[200], *out = put(line, "{\"result\":{\"characters\":", characters);
    out = put(put(put(out, ",\"words\":", words), ",\"lines\":", lines), ",\"sentences\":", sentences);
    out = stpcpy(put(out, ",\"reading_seconds\":", (words * 60 + WORDS_A_MINUTE - 1) / WORDS_A_MINUTE), "}}\n");
    return write(1, line, out - line) != out - line;
}
