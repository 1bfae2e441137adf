from datapipe_assets.recipe.section import Section


class QualityRecipe(Section):
    pass


class QualityGates(Section):
    pass
