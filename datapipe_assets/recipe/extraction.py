from datapipe_assets.recipe.section import Section


class ExtractionRecipe(Section):
    pass


class ExtractionGates(Section):
    pass
