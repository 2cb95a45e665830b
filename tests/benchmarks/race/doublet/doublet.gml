<?xml version="1.0" encoding="UTF-8"?>
<OpenGeoSysGLI>
  <name>site</name>
  <points>
    <point id="0" x="0" y="0" z="0"/>
    <point id="1" x="2400" y="0" z="0"/>
    <point id="2" x="2400" y="1600" z="0"/>
    <point id="3" x="0" y="1600" z="0"/>
    <point id="4" x="800" y="800" z="0" name="injector"/>
    <point id="5" x="1600" y="800" z="0" name="producer"/>
  </points>
  <polylines>
    <polyline id="0" name="south"><pnt>0</pnt><pnt>1</pnt></polyline>
    <polyline id="1" name="north"><pnt>3</pnt><pnt>2</pnt></polyline>
  </polylines>
</OpenGeoSysGLI>
