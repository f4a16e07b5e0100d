from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tlsm_spark.posts.formats.declarations import LIST_ROLES
from tlsm_spark.topics.documents import HEAVIEST_DOCUMENT, Documents
from tlsm_spark.topics.tokens import count_words


def bags(texts):
    counts, words = count_words(pa.array(texts, pa.string()))
    rows = (zip(words.to_pylist(), row, strict=True) for row in counts.toarray())
    return [Counter({word: int(count) for word, count in row if count}) for row in rows]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Café CAFÉ cafe\u0301", "café café café"),
        ("Привет, МИР!", "привет мир"),
        ("東京のラーメン", "東京 ラーメン"),
        ("乌克兰的游戏", "乌克兰 游戏"),
        ("玩原神，显卡很热", "原神 显卡"),
        ("猫，狗 鱼", ""),
        ("用ps5玩游戏", "ps5 游戏"),
        ("น้ำตาลขนมปังยีสต์", "น้ำตาล ขนมปัง ยีสต์"),
        ("ຂ້ອຍມັກໜຽວ", "ຂ້ອຍ ມັກ ໜຽວ"),
        ("ខ្ញុំចូលចិត្តបាល់ទាត់", "ខ្ញុំ ចូលចិត្ត បាល់ទាត់"),
        ("ဘောလုံးကိုကြိုက်တယ်", "ဘောလုံး ကို ကြိုက် တယ်"),
        ("빵 떡 오븐 a", "빵 떡 오븐"),
        ("one\u00a0two\u3000three\u2028four", "one two three four"),
        ("new #Gigafacto… http://t.co/x wait... what…now", "new wait what now"),
        ("@ann ⚽⚽ 👍🏽!", "⚽ ⚽ 👍"),
        ("नमस्ते दुनिया", "नमस्ते दुनिया"),
        ("İstanbul", "istanbul"),
        ("𝐛𝐨𝐥𝐝 ｗｉｄｅ", "bold wide"),
        ("salt &amp; pepper &lt;3", "salt pepper"),
        (r"first\nsecond\n\nthird", "first second third"),
        ("see https://a.example/x?y=z and www.b.example now", "see and now"),
        ("@ann @bob@social.example mail me@c.example", "mail"),
        ("hi @alice.bsky.social, @my-name.wtf.", "hi"),
        ("(bit.ly/x) pic.twitter.com/y nytimes.com/a/story node.js/react", "node js react"),
        ("#Vote2020 in 2020", "vote2020 in"),
        ("Ann's dog doesn’t bark", "ann dog bark"),
        ("great👍🏽day ❤️love", "great day love"),
        ("<script>alert(1)</script>", "script alert script"),
        ("x" * 41, ""),
    ],
)
def test_words(text, words):
    assert bags([text]) == [Counter(words.split())]


TEXTS = st.text(max_size=30) | st.text("原神游戏的 \n，a…⚽น้ำ", max_size=12)


@given(st.lists(TEXTS, min_size=1, max_size=6))
def test_a_text_has_the_same_words_alone_as_among_others(texts):
    assert bags(texts) == [bags([text])[0] for text in texts]


def documents_of(*batches):
    def batch(posts):
        keys, texts = zip(*posts, strict=True)
        columns = {"key": keys, "user_id": [f"u{key // 10}" for key in keys], "interval": keys}
        columns |= dict.fromkeys(("posts", "slots"), [1] * len(keys))
        lists = dict.fromkeys(LIST_ROLES, pa.nulls(len(keys), pa.list_(pa.string())))
        return pa.record_batch({**columns, **lists, "text": texts})

    return Documents.from_posts(map(batch, batches))


def test_posts_with_one_key_are_one_document_across_batches():
    documents = documents_of([(11, "red fish"), (20, "blue")], [(11, "fish"), (12, "fish")])
    counts = documents.over(pa.array(["fish", "red", "unseen"])).counts.toarray()
    assert documents.index["key"].to_pylist() == [11, 12, 20]
    assert counts.tolist() == [[2, 1, 0], [1, 0, 0], [0, 0, 0]]
    usage = documents.usage().to_pylist()
    assert {"word": "fish", "users": 1, "tokens": 3, "stopped": 0} in usage


def test_a_bot_weighs_no_more_than_the_heaviest_document():
    documents = documents_of([(10, "buy now")] * 50_000 + [(20, "buy")]).capped()
    assert documents.counts.sum(axis=1).tolist() == [HEAVIEST_DOCUMENT, 1]


def test_a_minority_language_is_stopped_inside_english_timelines():
    english = [(key, "We are in the city and it is at the top") for key in (10, 20)] * 20
    spanish = [(key, "El problema de la ciudad") for key in (10, 20)]
    usage = documents_of(english + spanish).usage().to_pylist()
    kept = {row["word"] for row in usage if row["stopped"] < row["tokens"]}
    assert kept == {"city", "top", "problema", "ciudad"}
