from datapipe_assets.recipe.section import Section


class DatasetRecipe(Section):
    pass


class DatasetGates(Section):
    pass
