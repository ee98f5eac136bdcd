"""The checkouts that hold a vault, and one quick scan of them all."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from aimemory_vault.base.files import names_in
from aimemory_vault.base.names import short_hash, slug
from aimemory_vault.base.paths import shown_name
from aimemory_vault.base.repository import (
    USUAL_DEFAULTS,
    Checkout,
    all_checkouts,
    branch_of,
    checkout_at,
    default_branch,
    first_line,
)
from aimemory_vault.base.sources import Scan, scan_sources
from aimemory_vault.base.state import KEPT
from aimemory_vault.base.system import modified_ns
from aimemory_vault.base.vault import Vault


class Copy(NamedTuple):
    """A vault as one checkout has it."""

    id: str  # a worktree that is removed and made again gets another
    vault: Vault
    checkout: Checkout
    branch: str | None  # as git knows it
    label: str  # as it is kept and shown

    @property
    def folder(self) -> str:
        """The vault's path in the repository."""
        return self.vault.root.relative_to(self.checkout.top).as_posix()


def own_copy(vault: Vault) -> Copy | None:
    """None where nothing is shared: outside the project's repository, or with `WORKTREES: off`."""
    checkout, of_project = checkout_at(str(vault.root)), checkout_at(str(vault.project))
    if not checkout or not of_project or checkout.common != of_project.common:
        return None
    return copy_in(vault, checkout) if vault.settings().worktrees else None


def all_copies(vault: Vault) -> list[Copy]:
    """Those that share their records."""
    copies = copies_beside(own) if (own := own_copy(vault)) else []
    return copies if copies and (copies[0] is own or copies[0].vault.settings().worktrees) else []


def copies_beside(own: Copy) -> list[Copy]:
    """Home comes first: the main checkout, or in a bare repository the one that is likely to stay."""
    copies, folder = [], own.folder
    for checkout in all_checkouts(own.checkout):
        root = Path(checkout.top, folder)
        if checkout == own.checkout:
            copies.append(own)
        elif os.path.isdir(root) and os.path.realpath(root) == str(root):
            copies.append(copy_in(Vault(root), checkout))
    return sorted(copies, key=lambda copy: (copy.checkout.is_linked, copy.branch not in USUAL_DEFAULTS))


def home_of(vault: Vault) -> Vault:
    """The vault that holds the notes of all checkouts."""
    copies = all_copies(vault)
    return copies[0].vault if copies else vault


def copy_in(vault: Vault, checkout: Checkout) -> Copy:
    name = "main"
    if checkout.is_linked:
        made_ns = os.stat(os.path.join(checkout.git, "commondir")).st_mtime_ns
        name = os.path.basename(checkout.git)
        name = f"{slug(name)}-{short_hash(f'{name} {made_ns}', 8)}"
    branch = branch_of(checkout)
    label = shown_name(branch or f"detached {os.path.basename(checkout.top)}", vault.root)
    return Copy(name, vault, checkout, branch, label)


class CheckoutScan(NamedTuple):
    copy: Copy
    scan: Scan
    digest: str  # of both


class RepositoryScan(NamedTuple):
    vault: Vault  # from which it was taken
    checkouts: list[CheckoutScan]  # home first
    default: str  # the default branch's name
    refs: str  # changes when that branch or its upstream does

    @property
    def home(self) -> CheckoutScan:
        return self.checkouts[0]

    @property
    def copies(self) -> list[Copy]:
        return [checkout.copy for checkout in self.checkouts]

    def of(self, vault: Vault) -> CheckoutScan:
        return next(checkout for checkout in self.checkouts if checkout.copy.vault.root == vault.root)

    def around(self, vault: Vault) -> "RepositoryScan":
        """With that checkout in home's place."""
        return self._replace(checkouts=sorted(self.checkouts, key=lambda c: c.copy.vault.root != vault.root))

    def outside_files(self) -> str:
        """Changes with all that the checkouts' sources do not show."""
        return f"{modified_ns(self.vault.store / KEPT)} {self.refs} {[copy.label for copy in self.copies]}"

    def stamp(self) -> str:
        """Equal stamps mean the same files in every checkout and in the store."""
        return short_hash(" ".join([self.outside_files(), *(checkout.digest for checkout in self.checkouts)]))


def scan_repository(vault: Vault, scans: Mapping[Path, Scan] | None = None) -> RepositoryScan | None:
    """None where nothing is shared. `scans` are those that are known to hold still, by vault."""
    copies = all_copies(vault)
    if not copies:
        return None
    common, default = Path(copies[0].checkout.common), default_branch(copies[0].checkout) or ""
    remotes = [f"remotes/{remote}" for remote in names_in(str(common / "refs/remotes"))]
    tips = [first_line(str(common / "refs" / folder / default)) for folder in ("heads", *remotes)]
    packed = [modified_ns(common / "packed-refs"), *names_in(str(common / "reftable"), ".ref")]
    checkouts = []
    for copy in copies:
        scan = (scans or {}).get(copy.vault.root) or scan_sources(copy.vault)
        checkouts.append(
            CheckoutScan(
                copy, scan, short_hash(f"{scan.digest} {copy.id} {copy.checkout.top!a} {copy.branch!a}")
            )
        )
    return RepositoryScan(vault, checkouts, default, f"{default} {tips} {packed}")
