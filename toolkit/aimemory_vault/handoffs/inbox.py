"""The one answer to "is this handoff for me?".

Whether it is still news, as a stale one or one that this window sent is not, is for the caller to say.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from aimemory_vault.base.database import Db
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.model import Claim, Handoff, can
from aimemory_vault.handoffs.responses import addresses_of
from aimemory_vault.log.agents import ANYONE, PANE, USER, Roster
from aimemory_vault.log.tables import profile_of


class Inbox:
    """An agent's. Capabilities that are given take the place of those that it declared in the log."""

    def __init__(
        self,
        db: Db,
        roster: Roster,
        agent: str,
        harness: str | None = None,
        capabilities: Sequence[str] | None = None,
    ) -> None:
        self.db, self.roster, self.agent, self.harness = db, roster, roster.resolve(agent), harness
        self._given = capabilities

    def waiting(self) -> Iterator[Handoff]:
        """By priority, then age, with the stale ones last. Each is read only when it is asked for."""
        # Narrowed by address, so that those for others are not read. A receipt may put it in any pane.
        names = {self.agent, self.harness or self.agent}
        addresses = [
            address
            for address in handoffs.waiting_addresses(self.db)
            if address.startswith(PANE) or any(self.roster.acts_for(name, address) for name in names)
        ]
        return filter(self.is_pending, handoffs.waiting_at(self.db, addresses))

    def beyond_its_capabilities(self) -> Iterator[Handoff]:
        """Those that would wait for it, had it declared what they need."""
        found = handoffs.waiting_at(self.db, ["any-capable"])
        return (h for h in found if self._addresses(h) == {"any-capable"} and not self._is_able(h))

    def is_pending(self, handoff: Handoff) -> bool:
        """Whether it is for this agent, who has not yet done its part."""
        return self._is_meant(handoff, self.pending_addresses(handoff))

    def pending_addresses(self, handoff: Handoff) -> set[str]:
        return self._addresses(handoff) & {*handoff.pending, ""}

    def is_addressed(self, handoff: Handoff) -> bool:
        """Whether it is or was for this agent. One with no recipient is so only while it waits."""
        is_anybodys = bool(handoff.recipients) or handoff.waiting
        return is_anybodys and self._is_meant(handoff, self._addresses(handoff))

    def _addresses(self, handoff: Handoff) -> set[str]:
        """Those of a handoff's addresses that mean this agent, by its id or by its harness's name."""
        found = set(addresses_of(handoff, self.roster, self.agent, self.harness))
        if self.agent == handoff.sender and not handoff.is_open_job:
            # A note for later; under any wider address, it is for the others.
            return found & {self.agent, self.harness or self.agent}
        if self.agent == USER and not handoff.was_received_by(USER):  # an open address is for agents
            return {to for to in found if to not in ("", *ANYONE) and not to.startswith(PANE)}
        return found

    def _is_meant(self, handoff: Handoff, addresses: set[str]) -> bool:
        return self._is_able(handoff) if addresses == {"any-capable"} else bool(addresses)

    def _is_able(self, handoff: Handoff) -> bool:
        return handoff.was_received_by(self.agent) or any(can(has, handoff.needs) for has in self._declared)

    @cached_property
    def _declared(self) -> list[Sequence[str]]:
        """An alias can do what any one of its agents can."""
        if self._given is not None:
            return [self._given]
        return [profile_of(self.db, name).capabilities for name in self.roster.own_names(self.agent)]


def claims_in_inbox(handoff: Handoff, roster: Roster, agent: str) -> list[Claim]:
    """The agent's own, and those of others at an address that it shares."""
    addresses = set(addresses_of(handoff, roster, agent))
    others = {claim.agent for claim in handoff.claims} - {USER}
    sharers = {other for other in others if addresses.intersection(addresses_of(handoff, roster, other))}
    return [claim for claim in handoff.claims if claim.agent == agent or claim.agent in sharers]
