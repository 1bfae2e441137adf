from datapipe_assets.recipe.section import Section


class DedupRecipe(Section):
    pass


class DedupGates(Section):
    pass
