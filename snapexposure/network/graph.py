"""The exposure network."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

import polars as pl

from snapexposure.data.usage import Usage, convention_index, require_usage
from snapexposure.exposure.edges import TIE
from snapexposure.exposure.rule import ExposureRule, checked_rule
from snapexposure.exposure.snapshot import Snapshot
from snapexposure.exposure.traversable import Edge, Traversable
from snapexposure.network import editing
from snapexposure.network.building import build_graph, graph_of
from snapexposure.network.contents import (
    Contents,
    Origin,
    checksum_of,
    contents_of,
    forward_edges,
    hand_edits,
)
from snapexposure.network.expressions import edge_table, per_edge
from snapexposure.network.live import LiveGraph
from snapexposure.network.loading import graph_bytes, without_parallel_edges
from snapexposure.network.remembering import LastSnapshot
from snapexposure.network.saving import Lineage, load_network, save_network
from snapexposure.network.tables import Tables, read_tables
from snapexposure.output.atomic import FilePath
from snapexposure.runtime.errors import DataError, require_choice, require_type


class ExposureNetwork(Traversable):
    """Reviews, and the exposures between them, in a SNAP ``TNEANet``.

    Every answer is read from that graph, so an edit shows in all of them. It has the traversal
    methods of :class:`ExposureView`.

    Parameters
    ----------
    usage : Usage
        From :func:`find_usage`.
    rule : ExposureRule, optional
        Which edges exist, and their weights.
    adopters_of : str, optional
        Build only the subgraph of the reviews that use this convention. Its edges and attributes
        are those that they have in the whole network.
    progress : bool, default True
        Show a bar on a terminal.

    Attributes
    ----------
    usage : Usage
        The reviews that it was built from.
    conventions : tuple of str
        The conventions' names.
    rule : ExposureRule
        The rule that it was built with.
    adopters_of : str or None
        The convention, if this is its subgraph.

    Raises
    ------
    DataError
        At once, if the network would not fit in memory.
    ImportError
        If SNAP is not installed.

    Examples
    --------
    >>> sx.ExposureNetwork(sx.find_usage(sx.example_reviews(), ["cream"]))
    Exposure network of 6 reviews, with 11 edges (page size 25)
    """

    def __init__(
        self,
        usage: Usage,
        *,
        rule: ExposureRule | None = None,
        adopters_of: str | None = None,
        progress: bool = True,
    ) -> None:
        require_usage(usage)
        if adopters_of is not None:
            adopters_of = usage.names[convention_index(usage.names, adopters_of)]
        origin = Origin(usage, checked_rule(rule))
        self._wrap(build_graph(origin, adopters_of, progress), origin, Lineage(adopters_of))
        self._is_as_built = True

    def _wrap(self, graph: Any, origin: Origin, lineage: Lineage) -> None:
        self._live, self._origin, self._lineage = LiveGraph(graph, origin), origin, lineage
        self.usage, self.rule, self.adopters_of = origin.usage, origin.rule, lineage.adopters_of
        self.conventions = origin.usage.names
        self._last, self._is_as_built = LastSnapshot(self._live), False

    def __repr__(self) -> str:
        graph, edits = self._live.graph, self._lineage.edits
        part = "" if self.adopters_of is None else f" that use {self.adopters_of!r}"
        return (
            f"Exposure network of {graph.GetNodes():,} reviews{part}, with {graph.GetEdges():,} "
            f"edges (page size {self.rule.page_size}){''.join(f'; {edit}' for edit in edits)}"
        )

    @property
    def graph(self) -> Any:
        """The ``snap.TNEANet``, which you may edit. A node's id is its review's ``row``."""
        self._is_as_built = False
        self._last.lend()
        return self._live.graph

    @graph.setter
    def graph(self, graph: Any) -> None:
        if not (isinstance(graph, type(self._live.graph)) and graph.IsFltAttrE("weight")):
            raise DataError("graph must be a TNEANet with an exposure network's attributes.")
        self._wrap(graph, self._origin, self._lineage)

    @property
    def edits(self) -> tuple[str, ...]:
        """How the network differs from its rule, in words; empty if it does not."""
        return self._edits(self._contents())

    def uses(self, review: int, convention: str) -> bool:
        return self._live.uses(review, convention_index(self.conventions, convention))

    def to_frame(self) -> pl.DataFrame:
        """The edge table, read from the graph.

        Returns
        -------
        polars.DataFrame
            A row for each edge: ``source``, ``target``, ``kind``, ``weight``, ``passes <name>``
            for each convention, ``gap`` and ``distance``, as in :func:`exposure_edges`. Then any
            edge attribute that you added.

        Examples
        --------
        >>> network = sx.ExposureNetwork(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> network.graph.DelEdge(0)
        >>> network.to_frame().shape
        (10, 7)
        """
        return edge_table(self._contents())

    def where(self, keep: Any) -> ExposureNetwork:
        """A new network with only some of the edges, and all of the reviews.

        Parameters
        ----------
        keep : polars.Expr or array of bool
            An expression over the columns of :meth:`to_frame`, or a value for each of its rows.
            Null is false. It may also name either end's attributes, as ``source_rating``,
            ``source_uses cream`` or ``target_user``. If it depends on later edges or on what the
            target goes on to write, the new network can be explored but refuses to give features.

        Returns
        -------
        ExposureNetwork
            This network is left as it is.

        Examples
        --------
        >>> network = sx.ExposureNetwork(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> recent = network.where(pl.col("gap") <= 2 * 86_400)
        >>> network.in_neighbours(5), recent.in_neighbours(5)
        ({0, 1, 3, 4}, {3, 4})
        """
        contents = self._contents()
        values, described, foresight = per_edge(keep, contents, "where")
        return self._edited(contents, editing.kept_edges(contents, values), described, foresight)

    def with_weights(self, weights: Any) -> ExposureNetwork:
        """A new network with the same edges and other weights.

        Parameters
        ----------
        weights : polars.Expr or array of float
            An expression, as for :meth:`where`, or a value for each row of :meth:`to_frame`. Each
            must be finite and not negative. Where it is null the edge keeps its weight, so an
            expression of ``distance`` changes only product edges.

        Returns
        -------
        ExposureNetwork
            This network is left as it is.

        Examples
        --------
        >>> network = sx.ExposureNetwork(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> gentle = network.with_weights(1 / pl.col("distance"))
        >>> [edge.weight for edge in gentle.in_edges(3, "product")]
        [0.5, 1.0]
        """
        contents = self._contents()
        values, described, foresight = per_edge(weights, contents, "with_weights")
        return self._edited(contents, editing.reweighted(contents, values), described, foresight)

    def with_ties(
        self, friends: Any, *, window: timedelta = editing.TIE_WINDOW, mutual: bool = False
    ) -> ExposureNetwork:
        """A new network in which users are also exposed to their friends' reviews.

        An edge of kind ``"tie"`` joins each friend's strictly earlier review, within the window,
        to the user's. The ties into a review weigh the same and sum to 1, counting any that it
        already had. :func:`~snapexposure.network.tie_exposure` makes them a feature.

        Parameters
        ----------
        friends : polars.DataFrame or pandas.DataFrame
            Columns ``user`` and ``friend``: the user reads the friend. Ids are compared as text,
            so 7 and ``"7"`` are one. Repeats, self-ties and people with no review are skipped.
        window : datetime.timedelta, default 30 days
            The longest gap that a tie may span.
        mutual : bool, default False
            Whether the friend reads the user too.

        Returns
        -------
        ExposureNetwork
            This network is left as it is.

        Examples
        --------
        >>> network = sx.ExposureNetwork(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> social = network.with_ties(pl.DataFrame({"user": ["cat"], "friend": ["ann"]}))
        >>> [(edge.source, edge.weight) for edge in social.in_edges(3, "tie")]
        [(0, 0.5), (2, 0.5)]
        """
        require_type("mutual", mutual, bool)
        contents = self._contents()
        pairs = editing.friend_pairs(friends, contents.nodes, mutual=mutual)
        tables = editing.tied(contents, pairs, window)
        days = window / timedelta(days=1)
        return self._edited(contents, tables, f"with_ties({pairs.shape[1]:,} pairs, {days:g} days)")

    def adopters(self, convention: str) -> ExposureNetwork:
        """The subgraph of the reviews that use a convention, with its attributes and edits.

        Parameters
        ----------
        convention : str
            One of ``conventions``.

        Returns
        -------
        ExposureNetwork
            A new network, which can be explored but has no features.

        Examples
        --------
        >>> sx.ExposureNetwork(sx.find_usage(sx.example_reviews(), ["cream"])).adopters("cream")
        Exposure network of 4 reviews that use 'cream', with 4 edges (page size 25)
        """
        self._require_whole()
        name = self.conventions[convention_index(self.conventions, convention)]
        contents = self._contents()
        tables = editing.kept_nodes(contents, contents.nodes.uses(name))
        return self._derived(tables, Lineage(name, self._edits(contents), self._lineage.foresight))

    def sources(self) -> list[int]:
        """The reviews with no in-edge.

        Returns
        -------
        list of int
            Their rows.

        Examples
        --------
        >>> sx.ExposureNetwork(sx.find_usage(sx.example_reviews(), ["cream"])).sources()
        [0]
        """
        return [row for row, degree in _pairs(self._live.graph.GetNodeInDegV()) if degree == 0]

    def sinks(self) -> list[int]:
        """The reviews with no out-edge.

        Returns
        -------
        list of int
            Their rows.

        Examples
        --------
        >>> sx.ExposureNetwork(sx.find_usage(sx.example_reviews(), ["cream"])).sinks()
        [5]
        """
        return [row for row, degree in _pairs(self._live.graph.GetNodeOutDegV()) if degree == 0]

    def fan_out(self) -> pl.DataFrame:
        """Each review's number of distinct out-neighbours.

        Returns
        -------
        polars.DataFrame
            Columns ``row`` and ``fan_out``.

        Examples
        --------
        >>> network = sx.ExposureNetwork(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> network.fan_out().sort("row")["fan_out"].to_list()
        [4, 3, 1, 1, 1, 0]
        """
        degrees = _pairs(without_parallel_edges(self._live.graph).GetNodeOutDegV())
        return pl.DataFrame(degrees, schema={"row": int, "fan_out": int}, orient="row")

    def degree_distribution(self, direction: str = "both") -> pl.DataFrame:
        """How many reviews have each degree.

        Parameters
        ----------
        direction : {"both", "in", "out"}, default "both"
            Which edges to count.

        Returns
        -------
        polars.DataFrame
            Columns ``degree`` and ``reviews``.

        Examples
        --------
        >>> network = sx.ExposureNetwork(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> network.degree_distribution("in").rows()
        [(0, 1), (1, 2), (2, 2), (5, 1)]
        """
        graph = self._live.graph
        counters = {"in": graph.GetInDegCnt, "out": graph.GetOutDegCnt, "both": graph.GetDegCnt}
        require_choice("direction", direction, counters)
        counts = _pairs(counters[direction]())
        return pl.DataFrame(counts, schema={"degree": int, "reviews": int}, orient="row")

    def components(self) -> list[list[int]]:
        """The weakly connected components.

        Returns
        -------
        list of list of int
            Each component's rows, the largest component first.

        Examples
        --------
        >>> network = sx.ExposureNetwork(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> network.where(pl.col("kind") == "product").components()
        [[0, 1, 3, 5], [2, 4]]
        """
        found = [sorted(component) for component in self._live.graph.GetWccs()]
        return sorted(found, key=lambda reviews: (-len(reviews), reviews))

    def save(self, path: FilePath) -> None:
        """Write the graph with all its edits, its usage and its rule to one file, atomically.

        Parameters
        ----------
        path : str or pathlib.Path
            Where to write; ``.npz`` is the usual ending.

        Returns
        -------
        None

        Examples
        --------
        >>> sx.ExposureNetwork(sx.find_usage(sx.example_reviews(), ["cream"])).save("network.npz")
        """
        save_network(path, self._live.graph, self._origin, self._lineage)

    @classmethod
    def load(cls, path: FilePath) -> ExposureNetwork:
        """Read what :meth:`save` wrote.

        Parameters
        ----------
        path : str or pathlib.Path
            The file. A foreign or damaged one is a :class:`DataError`.

        Returns
        -------
        ExposureNetwork

        Examples
        --------
        >>> sx.ExposureNetwork(sx.find_usage(sx.example_reviews(), ["cream"])).save("network.npz")
        >>> sx.ExposureNetwork.load("network.npz")
        Exposure network of 6 reviews, with 11 edges (page size 25)
        """
        return cls._wrapping(*load_network(path))

    @classmethod
    def _wrapping(cls, graph: Any, origin: Origin, lineage: Lineage) -> ExposureNetwork:
        network = cls.__new__(cls)
        network._wrap(graph, origin, lineage)
        return network

    def _edited(
        self, contents: Contents, tables: Tables, edit: str, foresight: str | None = None
    ) -> ExposureNetwork:
        edits = (*self._edits(contents), edit)
        lineage = Lineage(self.adopters_of, edits, self._lineage.foresight or foresight)
        return self._derived(tables, lineage)

    def _derived(self, tables: Tables, lineage: Lineage) -> ExposureNetwork:
        checksum = checksum_of(contents_of(tables, self._origin), self._origin)
        return self._wrapping(graph_of(tables), self._origin, lineage._replace(checksum=checksum))

    def _tables(self) -> Tables:
        return read_tables(graph_bytes(self._live.graph))

    def _contents(self) -> Contents:
        return contents_of(self._tables(), self._origin)

    def _edits(self, contents: Contents) -> tuple[str, ...]:
        edits = self._lineage.edits
        if self._is_as_built:
            return edits
        if not edits:
            return hand_edits(contents, self._origin, self.adopters_of)
        is_untouched = checksum_of(contents, self._origin) == self._lineage.checksum
        return edits if is_untouched else (*edits, "by hand: nodes or edges changed")

    def _rows(self) -> list[int]:
        return self._live.rows()

    def _moment(self, review: int) -> int:
        return self._live.moment(review)

    def _attributes(self, review: int) -> dict[str, Any]:
        return self._live.attributes(review)

    def _in_edges(self, review: int) -> list[Edge]:
        return self._live.in_edges(review)

    def _out_edges(self, review: int) -> list[Edge]:
        return self._live.out_edges(review)

    def _neighbours(self, review: int, *, outward: bool) -> set[int]:
        node = self._live.graph.GetNI(self._live.node_id(review))
        return set(node.GetOutEdges() if outward else node.GetInEdges())

    def _for_features(self, *, one_value: bool = False) -> Snapshot:
        self._require_features()
        # A whole table is asked for once, so its snapshot is not worth the memory to keep.
        return self._last.get(self._snapshot) if one_value else self._snapshot(self._tables())

    def _snapshot(self, tables: Tables) -> Snapshot:
        contents = contents_of(tables, self._origin)
        edits = self._edits(contents)
        has_ties = TIE in contents.edges.kind or any(e.startswith("with_ties") for e in edits)
        return Snapshot(forward_edges(contents), edits, has_ties=has_ties)

    def _require_features(self, *reviews: int) -> None:
        self._require_whole()
        if self._lineage.foresight:
            raise DataError(
                f"Features of this network would see the future: {self._lineage.foresight}."
            )
        for review in reviews:
            self._live.node_id(review)

    def _require_whole(self) -> None:
        if self.adopters_of is not None:
            raise DataError(
                f"This needs the whole network, not just the adopters of {self.adopters_of!r}."
            )


def _pairs(vector: Any) -> list[tuple[int, int]]:
    return [(pair.GetVal1(), pair.GetVal2()) for pair in vector]
