#include "engine/keys/salt.h"

#include <random>

#include "engine/keys/key_template.h"
#include "engine/keys/md5.h"
#include "tests/support/test.h"

namespace cellar::test {
namespace {

TEST_CASE("MD5 gives the digests of RFC 1321") {
  CHECK(md5_hex("") == "d41d8cd98f00b204e9800998ecf8427e");
  CHECK(md5_hex("message digest") == "f96b697d7cb7938d525a2f31aaf161d0");
  CHECK(md5_head("abc") == 0x9001);
}

TEST_CASE("a batch of any size and any lengths hashes as its keys do one by one") {
  const uint64_t chosen = seed(1);
  CAPTURE(chosen);
  std::mt19937_64 random(chosen);
  for (size_t round = 0; round < 700; ++round) {
    std::vector<std::string> keys(round % 70);
    std::vector<uint16_t> expected;
    for (std::string& key : keys) {
      key.resize(random() % (random() % 50 == 0 ? 2000 : 200));
      for (char& byte : key) byte = static_cast<char>(random());
      expected.push_back(md5_head(key));
    }
    std::vector<uint16_t> heads(keys.size());
    md5_heads(std::vector<std::string_view>(keys.begin(), keys.end()), heads.data());
    REQUIRE(heads == expected);
  }
}

TEST_CASE("a bucket is the digest's head scaled to the number of buckets") {
  CHECK(bucket_of(0x9001, 16) == 9);
  CHECK(bucket_of(0xffff, 256) == 255);
  CHECK(bucket_of(0xffff, 1) == 0);
  CHECK(bucket_of(21845, 3) == 0);
  CHECK(bucket_of(21846, 3) == 1);
}

TEST_CASE("a salt's source is the key, its first bytes or its first fields") {
  CHECK(Salt{}.source("a|b") == "a|b");
  const Salt prefix{Salt::Kind::kPrefix, 3};
  CHECK(prefix.source("abcd") == "abc");
  CHECK(prefix.source("ab") == "ab");
  const Salt domain{Salt::Kind::kFields, 2, "./:"};
  for (const char* key : {"com.cnn", "com.cnn.www/a", "com.cnn/a.b", "com.cnn:81"})
    CHECK(domain.source(key) == "com.cnn");
  CHECK(domain.source("..x") == ".");
}

TEST_CASE("a prefix fixes the source only when no longer key could change it") {
  CHECK(!Salt{}.source_of_prefix("abc"));
  const Salt prefix{Salt::Kind::kPrefix, 3};
  CHECK(!prefix.source_of_prefix("ab"));
  CHECK(prefix.source_of_prefix("abc") == "abc");
  const Salt seller{Salt::Kind::kFields, 1, "|"};
  CHECK(!seller.source_of_prefix("acme"));
  CHECK(seller.source_of_prefix("acme|") == "acme");
  CHECK(seller.source_of_prefix("|") == "");
}

Result<std::string> key_from(std::string_view text, const std::vector<std::string_view>& values) {
  return format_key(text, values);
}

TEST_CASE("a template's fields are hashed, padded, reversed or taken as they are") {
  CHECK(must(key_from("{1:md5:4}|{1}|{2:pad:5}|{2:desc:5}", {"abc", "120"})) == "9001|abc|00120|99879");
  CHECK(must(key_from("{{{2:url}}}{1}", {"a|b", "www.cnn.com/x"})) == "{com.cnn.www/x}a|b");
  CHECK(must(key_from("{1}→{1:md5:32}", {"…"})).size() == 38);
}

TEST_CASE("a bad template or a value that does not fit is told why") {
  const std::string half(20000, 'x');
  const std::string_view cases[][3] = {
      {"{1", "a", "unmatched '{'"},     {"1}", "a", "unmatched '}'"},     {"{0}", "a", "numbered from {1}"},
      {"{}", "a", "numbered from {1}"}, {"{2}", "a", "{2} has no value"}, {"{1:hex:2}", "a", "unknown form"},
      {"{1:md5:33}", "a", "1 to 32"},   {"{1:pad}", "1", "1 to 64"},      {"{1:desc:0}", "1", "1 to 64"},
      {"{1:pad:2}", "123", "not fit"},  {"{1:pad:2}", "-1", "not fit"},   {"{1:desc:2}", "", "not fit"},
      {"{1}|x", "a|b", "collide"},      {"{1}→", "a→b", "collide"},       {"{1}}}", "}", "collide"},
      {"{1:url}", "ftp://a", "scheme"}, {"{1}{1}", half, "32767 bytes"}};
  for (const auto& [text, value, cause] : cases) {
    const auto key = key_from(text, {value});
    INFO(text << ": " << key.status().message());
    CHECK(contains(key.status().message(), cause));
  }
}

TEST_CASE("a caller may name a template's fields") {
  const auto by_name = [](std::string_view name) -> Result<size_t> {
    if (name == "Customer" || name == "#") return size_t{name == "#" ? 1U : 0U};
    return error("no column {}", name);
  };
  const KeyTemplate parsed = must(KeyTemplate::parse("{Customer}|{#:pad:3}", by_name));
  CHECK(must(parsed.format(std::vector<std::string_view>{"ann", "7"})) == "ann|007");
  CHECK(must(parsed.format(std::vector<std::string_view>{"bo", "12"})) == "bo|012");
  CHECK(KeyTemplate::parse("{Seller}", by_name).status().message() == "no column Seller");
}

}  // namespace
}  // namespace cellar::test
