"""The Dagster component through which a `defs.yaml` adds a pack to a `dg` project."""

import os
from pathlib import Path

import dagster as dg
from pydantic import BaseModel, Field

from sense_pipelines.defs.packs.tables import Dependency
from sense_pipelines.defs.project import add_packs
from sense_pipelines.discovery import locate_pack
from sense_runtime.errors import SenseError, suggest
from sense_runtime.pack.loading import find_pack_file, load_pack


class _ScaffoldParams(BaseModel):
    pack: str = Field(description="The pack's folder.")


class _Scaffolder(dg.Scaffolder[_ScaffoldParams]):
    @classmethod
    def get_scaffold_params(cls) -> type[_ScaffoldParams]:
        return _ScaffoldParams

    def scaffold(self, request: dg.ScaffoldRequest[_ScaffoldParams]) -> None:
        folder = Path(os.path.relpath(locate_pack(request.params.pack).parent, request.project_root)).as_posix()
        dg.scaffold_component(request, {"pack": f"{{{{ context.project_root }}}}/{folder}"})


@dg.scaffold_with(_Scaffolder)
class PackComponent(dg.Component, dg.Model, dg.Resolvable):
    """A Sense pack: its assets, checks, jobs, schedules and sensor, with an asset for each table."""

    pack: str = Field(".", description="The pack's folder or pack.json, from this file's folder, or a pack's name.")
    prefix: str = Field("sense", description="Starts each asset's key, and is part of every other name.")
    upstream: dict[str, str] = Field(
        default_factory=dict,
        description="For a source, the folder under defs/ whose assets write it, such as that of a dbt project.",
    )
    deps: dict[str, list[str]] = Field(default_factory=dict, description="For a source, the keys of such assets.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        path = find_pack_file(context.path / self.pack) or locate_pack(self.pack)
        deps: dict[str, list[Dependency]] = {
            source: [*map(dg.AssetKey.from_user_string, keys)] for source, keys in self.deps.items()
        }
        for source, folder in self.upstream.items():
            deps.setdefault(source, []).extend(_assets_in(context, folder))
        name = load_pack(path).pack.name
        return add_packs(dg.Definitions(), path, prefix=self.prefix, deps={f"{name}.{key}": deps[key] for key in deps})


def _assets_in(context: dg.ComponentLoadContext, folder: str) -> list[Dependency]:
    root = context.defs_module_path
    if context.path.resolve().is_relative_to((root / folder).resolve()):
        raise SenseError(f"upstream names '{folder}', which holds this pack itself. Name the folder that writes it.")
    if not (root / folder).exists():
        others = [file.parent.relative_to(root).as_posix() for file in root.rglob("defs.yaml")]
        raise SenseError(f"upstream names '{folder}', which is not in {root}. {suggest(folder, others)}")
    assets = context.build_defs(Path(folder)).assets or ()
    return [asset for asset in assets if isinstance(asset, dg.AssetsDefinition | dg.AssetSpec)]
