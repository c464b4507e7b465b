"""A bundle against the catalog."""

from collections.abc import Iterator

from ..problems import findings
from . import bundles, products, requests


def notes(
    request: requests.Request, product: str | None, shipped: dict[str, str], bundle: bundles.Bundle
) -> Iterator[findings.Finding]:
    key = request.key
    if bundle.unpinned_sha256:
        yield findings.Finding(
            id="bundle-unpinned",
            severity="warning",
            key=f"{key}.bundleSha256",
            found="the bundle was downloaded with no digest to check it against",
            next_step=f"If NVIDIA publishes the same digest, set {key}.bundleSha256 to {bundle.unpinned_sha256}",
        )
    if not product:
        yield findings.Finding(
            id="bundle-unknown",
            severity="warning",
            key=f"{key}.version",
            found="the catalog does not know this bundle, so its charts and upgrade path are not checked",
            allowed=f"any bundle; the catalog knows {', '.join(products.known())}",
            next_step="Read NVIDIA's upgrade notes for this version.",
        )
    elif differing := products.disagreements(request.plane, product, shipped):
        # A release or two apart is an edit, or a gap in the catalog. Most of them is another version.
        other = products.identify(request.plane, shipped) != product
        listed = [f"{name} {found} (catalog: {declared or 'none'})" for name, (found, declared) in differing.items()]
        yield findings.Finding(
            id="bundle-mismatch",
            severity="error" if other else "warning",
            key=f"{key}.bundle",
            found=f"the bundle differs from NVCF {product} in {len(listed)} releases: {', '.join(listed[:4])}",
            next_step=f"Set {key}.version to the bundle's own version. Pin single charts under {key}.releases.",
            subject=f"{key}:{product}",
        )
