import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from reference import unit
from scipy import sparse
from toys import planted_documents

from tlsm_spark.config import GraphSettings
from tlsm_spark.numeric.arrays import summing_matrix
from tlsm_spark.profiles.projection import clock_of, fit_basis, project, weighted_profiles
from tlsm_spark.profiles.stored_terms import Unpacker
from tlsm_spark.profiles.terms import TermCounts, Vocabulary, heaviest, term_profiles
from tlsm_spark.storage.user_tables import Columns

USERS, INTERVALS, TERMS = 5, 6, 12


def random_block(seed):
    """Return dense (users, intervals, terms) counts, the same as a block, and a vocabulary."""
    random = np.random.default_rng(seed)
    dense = random.poisson(0.5, (USERS, INTERVALS, TERMS)).astype(np.float32)
    dense *= random.random((USERS, INTERVALS, 1)) < 0.6
    users, intervals = dense.any(axis=2).nonzero()
    counts = sparse.csr_array(dense[users, intervals])
    block = TermCounts(pa.array(map(str, range(USERS))), users, intervals, counts)
    kinds, idf = random.integers(3, size=TERMS, dtype=np.int8), random.uniform(0.1, 3, TERMS)
    return dense, block, Vocabulary(pa.array(map(str, range(TERMS))), kinds, idf.astype("f4"))


@given(st.integers(0, 1000), st.integers(0, INTERVALS), st.sampled_from([0.5, 0.95, 1.0]))
def test_profiles_follow_their_formula_and_see_only_the_past(seed, before, decay):
    dense, block, vocabulary = random_block(seed)
    fading = decay ** (before - np.arange(before))
    expected = np.sqrt(np.einsum("t,utw->uw", fading, dense[:, :before])) * vocabulary.idf
    for kind in range(3):
        part = expected[:, vocabulary.kinds == kind]
        lengths = np.linalg.norm(part, axis=1, keepdims=True)
        expected[:, vocabulary.kinds == kind] = part / np.where(lengths, lengths, 1)
    found = term_profiles(block, vocabulary, before, decay).toarray()
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_long_silence_loses_nothing():
    _, block, vocabulary = random_block(0)
    soon, late = (term_profiles(block, vocabulary, one, 0.5) for one in (INTERVALS, 10_000))
    assert soon.nnz and (soon != late).nnz == 0


def test_the_heaviest_terms_are_kept():
    rows = sparse.csr_array(np.array([[1, 3, 1, 2], [0, 0, 5, 0], [1, 1, 1, 1]], np.float32))
    assert heaviest(rows, 2).toarray().tolist() == [[0, 3, 0, 2], [0, 0, 5, 0], [1, 1, 0, 0]]


def test_no_documents_make_an_empty_block():
    nothing = Columns([], ["documents", "terms"]).schema.empty_table()
    block = Unpacker(np.array([1]), TERMS).counts(pa.array(["ann"]), nothing)
    assert term_profiles(block, random_block(0)[2], 1, 0.9).shape == (1, TERMS)


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.5, 0.95, 1.0]))
def test_projecting_document_by_document_equals_projecting_whole_profiles(seed, decay):
    _, block, vocabulary = random_block(seed)
    basis = np.random.default_rng(seed).normal(size=(TERMS, 3)).astype(np.float32)
    topics = summing_matrix(np.arange(TERMS) % 4, 4).T
    clock = clock_of(block, topics, GraphSettings(decay=decay, bursts=False))
    found = project(block, vocabulary, basis, clock)
    for row, (user, interval) in enumerate(zip(block.users, block.intervals, strict=True)):
        counts = block.decayed(interval + 1, decay)[[user]]
        alone = TermCounts(block.user_ids[:1], np.zeros(1, int), np.zeros(1, int), counts)
        profile = weighted_profiles(alone, vocabulary, np.zeros(1))
        np.testing.assert_allclose(found[row], unit(profile @ basis)[0], atol=1e-4)


def test_terms_are_let_go_after_two_intervals_on_another_topic():
    counts = sparse.csr_array(9 * np.eye(2, dtype=np.float32)[[0] * 8 + [1] * 2])
    block = TermCounts(pa.array(["ann"]), np.zeros(10, int), np.arange(10), counts)
    vocabulary = Vocabulary(pa.array(["old", "new"]), np.zeros(2, np.int8), np.ones(2, "f4"))
    clock = clock_of(block, sparse.eye_array(2, dtype=np.float32), GraphSettings())
    found = project(block, vocabulary, np.eye(2, dtype=np.float32), clock)
    assert found[-2, 0] > 0.9 and found[-1, 1] > 0.99


def test_the_basis_is_the_exact_svd_without_the_mean_direction():
    counts = planted_documents(300, 8)
    dense, mean = counts.toarray(), unit(counts.sum(axis=0)[None])
    _, values, vectors = np.linalg.svd(dense - dense @ mean.T @ mean)
    expected = vectors[:5].T * values[:5]
    for seed in range(2):
        basis = fit_basis(counts, 5, seed)
        np.testing.assert_allclose(
            basis @ basis.T, expected @ expected.T, atol=1e-3 * values[0] ** 2
        )


def test_groups_with_no_term_in_common_each_keep_a_direction():
    groups = np.repeat(np.arange(3), [20, 5, 5])
    profiles = sparse.csr_array(np.eye(3, dtype=np.float32)[groups])
    projected = unit(profiles @ fit_basis(profiles, 40, 0))
    np.testing.assert_array_equal(projected @ projected.T > 0.9, groups[:, None] == groups)
